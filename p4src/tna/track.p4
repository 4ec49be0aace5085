// The state of the flows that the controller has chosen. Reads flow.cell and the TCP header. Writes the
// flow's totals, and whether a round or a sign of congestion is to be reported.
#ifndef P4QOS_TNA_TRACK_P4
#define P4QOS_TNA_TRACK_P4

#include "headers.p4"

struct echo_t {
    bit<32> awaited;
    bit<32> latest;
}

// Both directions of a connection come here, whatever their port. Writes flow.opens.
control FollowEcho(in timestamps_h timestamps, inout flow_work_t flow) {
    Hash<bit<10>>(HashAlgorithm_t.IDENTITY) connection;
    Register<echo_t, bit<10>>(CONNECTIONS) flow_echo;
    RegisterAction<echo_t, bit<10>, bit<1>>(flow_echo) turn_of_even = {
        void apply(inout echo_t echo, out bit<1> opens) {
            TAKE_TURN(echo.awaited, echo.latest, 0, timestamps, opens)
        }
    };
    RegisterAction<echo_t, bit<10>, bit<1>>(flow_echo) turn_of_odd = {
        void apply(inout echo_t echo, out bit<1> opens) {
            TAKE_TURN(echo.awaited, echo.latest, 1, timestamps, opens)
        }
    };

    action even() {
        flow.opens = turn_of_even.execute(connection.get({ flow.cell[10:1] }));
    }

    action odd() {
        flow.opens = turn_of_odd.execute(connection.get({ flow.cell[10:1] }));
    }

    table take_turn {
        key = {
            flow.has_cell : exact;
            timestamps.isValid() : exact;
            timestamps.layout : exact;
            flow.cell[0:0] : exact @name("side");
        }
        actions = { even; odd; NoAction; }
        const entries = {
            (1, true, TIMESTAMPS_FIRST, 0) : even();
            (1, true, TIMESTAMPS_FIRST, 1) : odd();
        }
        const default_action = NoAction();
        size = 2;
    }

    apply {
        take_turn.apply();
    }
}

// An ALU cannot compare its own two words, so this holds how many more packets the window may take.
struct window_t {
    int<32> room;
    int<32> largest;
}

// Writes flow.opens, for a flow whose timestamps cannot be followed. See COUNT_WINDOW in v1model/track.p4.
control FollowGaps(in bit<32> now_us, inout flow_work_t flow) {
    bit<32> next_due_us;
    bit<8> after_gap;

    Register<bit<32>, cell_t>(FLOW_CELLS) flow_due_us;
    RegisterAction<bit<32>, cell_t, bit<8>>(flow_due_us) arrive = {
        void apply(inout bit<32> due_us, out bit<8> is_late) {
            is_late = 0;
            if (now_us > due_us) {
                is_late = 1;
            }
            due_us = next_due_us;
        }
    };

    Register<window_t, cell_t>(FLOW_CELLS) flow_window;
    RegisterAction<window_t, cell_t, bit<1>>(flow_window) add_to_window = {
        void apply(inout window_t window, out bit<1> opens) {
            window_t before = window;
            opens = 0;
            if (before.room < 0 || after_gap != 0) {
                window.room = before.largest - 1;
                opens = 1;
            } else {
                window.room = before.room - 1;
            }
            if (before.room < 0) {
                window.largest = before.largest + 1;
            }
        }
    };

    action expect_next() {
        next_due_us = now_us + flow.gap_us;
    }

    apply {
        expect_next();
        if (flow.is_tracked == 1) {
            after_gap = arrive.execute(flow.cell);
        }
        if (flow.is_tracked == 1 && flow.gap_us != 0) {
            flow.opens = add_to_window.execute(flow.cell);
        }
    }
}

struct rounds_t {
    bit<32> count;
    bit<32> reported_tick;
}

// Reads flow.opens. Writes flow.rounds.
control CountRound(in bit<32> tick, inout flow_work_t flow) {
    Register<rounds_t, cell_t>(FLOW_CELLS) flow_rounds;
    RegisterAction<rounds_t, cell_t, bit<32>>(flow_rounds) add_round = {
        void apply(inout rounds_t rounds, out bit<32> to_report) {
            rounds.count = rounds.count + 1;
            to_report = 0;
            if (rounds.reported_tick != tick) {
                to_report = rounds.count;
            }
            rounds.reported_tick = tick;
        }
    };

    apply {
        if (flow.is_tracked == 1 && flow.opens == 1) {
            flow.rounds = add_round.execute(flow.cell);
        }
    }
}

// Writes flow.packets, flow.bytes and flow.lower_ones.
control CountPacket(inout flow_work_t flow) {
    Register<bit<32>, cell_t>(FLOW_CELLS) flow_packets;
    RegisterAction<bit<32>, cell_t, bit<32>>(flow_packets) add_packet = {
        void apply(inout bit<32> total, out bit<32> result) {
            total = total + 1;
            result = total;
        }
    };

    Register<bit<32>, cell_t>(FLOW_CELLS) flow_bytes;
    RegisterAction<bit<32>, cell_t, bit<32>>(flow_bytes) add_bytes = {
        void apply(inout bit<32> total, out bit<32> result) {
            total = total + flow.size;
            result = total;
        }
    };

    action borrow() {
        flow.lower_ones = flow.packets - 1;
    }

    action clear_lowest_one() {
        flow.lower_ones = flow.lower_ones & flow.packets;
    }

    apply {
        if (flow.is_tracked == 1) {
            flow.packets = add_packet.execute(flow.cell);
        }
        if (flow.is_tracked == 1) {
            flow.bytes = add_bytes.execute(flow.cell);
        }
        borrow();
        clear_lowest_one();
    }
}

// A sender that has lost a packet, or is about to hear of CE, will slow down without a further mark.
// Writes flow.signal, once in a tick at most.
control NoticeSignal(in tcp_h tcp, in bit<1> refused, in bit<32> tick, inout flow_work_t flow) {
    bit<32> reach;
    bit<1> has_skipped = 0;

    Register<bit<32>, cell_t>(FLOW_CELLS) flow_furthest;
    RegisterAction<bit<32>, cell_t, bit<1>>(flow_furthest) advance = {
        void apply(inout bit<32> furthest, out bit<1> skipped) {
            FOLLOW_SEQUENCE(furthest, tcp.sequence, reach, skipped)
        }
    };

    Register<bit<32>, cell_t>(FLOW_CELLS) flow_signal_tick;
    RegisterAction<bit<32>, cell_t, bit<1>>(flow_signal_tick) flag = {
        void apply(inout bit<32> reported_tick, out bit<1> is_news) {
            is_news = 0;
            if (reported_tick != tick) {
                is_news = 1;
            }
            reported_tick = tick;
        }
    };

    action find_reach() {
        reach = tcp.sequence + flow.size;
    }

    apply {
        find_reach();
        if (flow.is_tracked == 1 && tcp.isValid()) {
            has_skipped = advance.execute(flow.cell);
        }
        if (flow.is_tracked == 1 && flow.watch.marks == 1 && tcp.isValid()
                && (has_skipped == 1 || flow.ecn == ECN_CE || refused == 1)) {
            flow.signal = flag.execute(flow.cell);
        }
    }
}

// Comes after Admit, and lets the stamp name the flow.
control Track(inout headers_t hdr, inout metadata_t meta, in PortId_t out_port) {
    bit<32> tick;

    action read_clock() {
        tick = hdr.stamp.arrival_us >> ROUND_REPORT_SHIFT;
    }

    apply {
        read_clock();
        if (meta.flow.has_cell == 1 && meta.flow.port == out_port) {
            meta.flow.is_tracked = 1;
        }
        CountPacket.apply(meta.flow);
        FollowGaps.apply(hdr.stamp.arrival_us, meta.flow);
        CountRound.apply(tick, meta.flow);
        NoticeSignal.apply(hdr.frame.tcp, meta.queue.refused, tick, meta.flow);
        if (meta.flow.is_tracked == 1 && meta.flow.watch.marks == 1 && meta.flow.ecn != ECN_NOT_ECT) {
            hdr.stamp.mark_if_armed = 1;
            hdr.stamp.cell = meta.flow.cell;
        }
    }
}

// In egress. Sets stamp.mark for one packet each time that the flow is armed.
control TakeMark(inout stamp_h stamp) {
    Register<bit<8>, cell_t>(FLOW_CELLS) flow_armed;
    RegisterAction<bit<8>, cell_t, bit<1>>(flow_armed) take = {
        void apply(inout bit<8> armed, out bit<1> was_armed) {
            was_armed = 0;
            if (armed != 0) {
                was_armed = 1;
            }
            armed = 0;
        }
    };

    apply {
        if (stamp.mark_if_armed == 1 && stamp.mark == 0) {
            stamp.mark = take.execute(stamp.cell);
        }
    }
}

#endif
