// The state of the flows that the controller has chosen. Reads flow.cell and the TCP header. Adds to
// flow.events, and writes the totals that an event carries.
#ifndef P4QOS_V1MODEL_TRACK_P4
#define P4QOS_V1MODEL_TRACK_P4

#include "../registers.p4"

// Both directions of a connection come here. Writes flow.opens.
control FollowEcho(in timestamps_h timestamps, inout flow_work_h flow) {
    apply {
        flow.connection = flow.cell >> 1;
        flow_echo.read(flow.echo, flow.connection);
        flow.awaited = flow.echo[63:32];
        flow.latest = flow.echo[31:0];
        TAKE_TURN(flow.awaited, flow.latest, flow.cell & 1, timestamps, flow.opens)
        if (flow.opens == 1) {
            flow.echo = flow.awaited ++ flow.latest;
            flow_echo.write(flow.connection, flow.echo);
        }
    }
}

// Christin and Liebeherr's estimator: a long gap opens a round (Eq. 4), and so does a packet that would
// make this window more than one larger than the largest so far. The paper has "the last" (Eq. 3), but
// once that has split a burst, the two parts are each other's limit for good.
#define COUNT_WINDOW(window, largest, after_gap, opens)       \
    if (window > largest) {                                   \
        largest = window;                                     \
        window = 1;                                           \
        opens = 1;                                            \
    } else if (after_gap) {                                   \
        window = 1;                                           \
        opens = 1;                                            \
    } else {                                                  \
        window = window + 1;                                  \
        opens = 0;                                            \
    }

// Writes flow.opens, for a flow whose timestamps cannot be followed.
control FollowGaps(inout flow_work_h flow) {
    register<bit<32>>(FLOW_CELLS) flow_arrival_us;
    register<bit<32>>(FLOW_CELLS) flow_window;
    register<bit<32>>(FLOW_CELLS) flow_largest_window;

    apply {
        flow_arrival_us.read(flow.before_us, flow.cell);
        flow_arrival_us.write(flow.cell, flow.time_us);
        flow_window.read(flow.window, flow.cell);
        flow_largest_window.read(flow.largest_window, flow.cell);
        COUNT_WINDOW(flow.window, flow.largest_window, flow.time_us - flow.before_us > flow.gap_us, flow.opens)
        flow_window.write(flow.cell, flow.window);
        flow_largest_window.write(flow.cell, flow.largest_window);
    }
}

// Reads flow.opens.
control CountRound(inout flow_work_h flow) {
    register<bit<32>>(FLOW_CELLS) flow_rounds;
    register<bit<32>>(FLOW_CELLS) flow_round_tick;

    apply {
        flow_rounds.read(flow.rounds, flow.cell);
        flow.rounds = flow.rounds + 1;
        flow_rounds.write(flow.cell, flow.rounds);
        flow.tick = flow.time_us >> ROUND_REPORT_SHIFT;
        flow_round_tick.read(flow.reported_tick, flow.cell);
        if (flow.reported_tick != flow.tick) {
            flow_round_tick.write(flow.cell, flow.tick);
            flow.events = flow.events | EVENT_ROUND;
        }
    }
}

// A sender that has lost a packet, or is about to hear of CE, will slow down without a further mark.
control NoticeSignal(in tcp_h tcp, in bit<2> ecn, in bit<2> fate, inout flow_work_h flow) {
    register<bit<32>>(FLOW_CELLS) flow_furthest;
    register<bit<32>>(FLOW_CELLS) flow_flagged;

    apply {
        flow_furthest.read(flow.furthest, flow.cell);
        FOLLOW_SEQUENCE(flow.furthest, tcp.sequence, tcp.sequence + flow.size, flow.skipped)
        flow_furthest.write(flow.cell, flow.furthest);
        if (flow.events & EVENT_ROUND != 0) {
            flow_flagged.write(flow.cell, 0);
        }
        if (flow.skipped == 1 || ecn == ECN_CE || fate != ADMITTED) {
            flow_flagged.read(flow.flagged, flow.cell);
            if (flow.flagged == 0) {
                flow_flagged.write(flow.cell, 1);
                flow.events = flow.events | EVENT_SIGNAL;
            }
        }
    }
}

control Track(inout headers_t hdr, inout metadata_t meta) {
    apply {
        meta.flow.time_us = (bit<32>)meta.arrival_us;
        if (meta.flow.gap_us != 0) {
            FollowGaps.apply(meta.flow);
        }
        if (meta.flow.opens == 1) {
            CountRound.apply(meta.flow);
        }

        if (meta.flow.marks == 1 && hdr.tcp.isValid()) {
            NoticeSignal.apply(hdr.tcp, meta.ecn, meta.qos.fate, meta.flow);
        }
        if (meta.flow.marks == 1 && meta.ecn != ECN_NOT_ECT && hdr.stamp.mark == 0) {
            hdr.stamp.mark = MARK_IF_ARMED;
            hdr.stamp.cell = (bit<16>)meta.flow.cell;
        }

        flow_totals.read(meta.flow.total, meta.flow.cell);
        meta.flow.packets_before = meta.flow.total[31:0];
        meta.flow.total = meta.flow.total + meta.work.frame;
        flow_totals.write(meta.flow.cell, meta.flow.total);
        if (meta.flow.packets_before & (meta.flow.packets_before + 1) == 0) {
            meta.flow.events = meta.flow.events | EVENT_COUNT;
        }
    }
}

// The second pass. Turns MARK_IF_ARMED into a mark, for one packet each time that the flow is armed.
control TakeMark(inout stamp_h stamp, inout work_h work) {
    apply {
        work.flow_cell = (bit<32>)stamp.cell & (FLOW_CELLS - 1);
        flow_armed.read(work.armed, work.flow_cell);
        if (work.armed != 0) {
            flow_armed.write(work.flow_cell, 0);
            stamp.mark = MARK_ALWAYS;
        }
    }
}

#endif
