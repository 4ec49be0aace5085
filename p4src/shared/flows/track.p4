// The state of the flows that the controller has chosen. Reads flow.cell and the TCP header. Writes the
// flow's totals, and whether a round or a sign of congestion is to be reported.
#ifndef P4QOS_FLOWS_TRACK_P4
#define P4QOS_FLOWS_TRACK_P4

#include "../headers.p4"
#include "work.p4"

#define STEP_ROOM flow.step

// The two ends pass a timestamp back and forth. The switch waits for one end to echo the other's, and
// then for the answer to that, so each side's turn comes once a round trip however the packets are spaced.
#define take_turn(awaited, latest, side, timestamps, opens) \
    if (awaited == side && timestamps.echo >= latest) {     \
        awaited = 1 - side;                                 \
        latest = timestamps.value;                          \
        opens = 1;                                          \
    } else {                                                \
        opens = 0;                                          \
    }

// Both directions of a connection come here, whatever their port. Writes flow.opens.
control FollowEcho(in timestamps_h timestamps, inout flow_work_t flow) {
    INDEXER(connection, 10)
    OPEN_REGISTER(pair_t, bit<10>, flow_echo, CONNECTIONS)
    STEP(even, pair_t, bit<10>, flow_echo, CUT(connection, flow.cell[10:1]),
         bit<1>, flow.opens, take_turn, 0, timestamps)
    STEP(odd, pair_t, bit<10>, flow_echo, CUT(connection, flow.cell[10:1]),
         bit<1>, flow.opens, take_turn, 1, timestamps)

    table turn {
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
    }

    apply {
        turn.apply();
    }
}

#define arrive(due_us, now_us, next_due_us, is_late) \
    is_late = 0;                                     \
    if (now_us > due_us) {                           \
        is_late = 1;                                 \
    }                                                \
    due_us = next_due_us;

// Christin and Liebeherr's estimator: a long gap opens a round (Eq. 4), and so does a packet that would
// make this window more than one larger than the largest so far. The paper has "the last" (Eq. 3), but
// once that has split a burst, the two parts are each other's limit for good.
//
// A step cannot compare its own two words, so `spare` is how many more packets the window may take.
#define add_to_window(spare, largest, after_gap, opens) \
    opens = 0;                                          \
    if (spare == 0 || after_gap != 0) {                 \
        opens = 1;                                      \
    }                                                   \
    if (spare == 0) {                                   \
        spare = largest;                                \
        largest = largest + 1;                          \
    } else if (after_gap != 0) {                        \
        spare = largest;                                \
    } else {                                            \
        spare = spare - 1;                              \
    }

// Writes flow.opens, for a flow whose timestamps cannot be followed.
control FollowGaps(in bit<32> now_us, inout flow_work_t flow) {
    REGISTER(word_t, cell_t, flow_due_us, FLOW_CELLS)
    STEP(find_gap, word_t, cell_t, flow_due_us, flow.cell, bit<8>, flow.after_gap, arrive, now_us, flow.next_due_us)

    REGISTER(pair_t, cell_t, flow_window, FLOW_CELLS)
    STEP(fill_window, pair_t, cell_t, flow_window, flow.cell, bit<1>, flow.opens, add_to_window, flow.after_gap)

    action expect_next() {
        flow.next_due_us = now_us + flow.gap_us;
    }

    apply {
        expect_next();
        if (flow.is_tracked == 1) {
            find_gap();
        }
        if (flow.is_tracked == 1 && flow.gap_us != 0) {
            fill_window();
        }
    }
}

#define add_round(count, reported_tick, tick, to_report) \
    count = count + 1;                                   \
    to_report = 0;                                       \
    if (reported_tick != tick) {                         \
        to_report = count;                               \
    }                                                    \
    reported_tick = tick;

// Reads flow.opens. Writes flow.rounds.
control CountRound(inout flow_work_t flow) {
    REGISTER(pair_t, cell_t, flow_rounds, FLOW_CELLS)
    STEP(count_round, pair_t, cell_t, flow_rounds, flow.cell, bit<32>, flow.rounds, add_round, flow.tick)

    apply {
        if (flow.is_tracked == 1 && flow.opens == 1) {
            count_round();
        }
    }
}

// Writes flow.packets, flow.bytes and flow.lower_ones. Only the packets start from 0 for a new flow.
control CountPacket(inout flow_work_t flow) {
    OPEN_REGISTER(word_t, cell_t, flow_packets, FLOW_CELLS)
    STEP(add_packet, word_t, cell_t, flow_packets, flow.cell, bit<32>, flow.packets, ADD_AND_READ, 1)

    REGISTER(word_t, cell_t, flow_bytes, FLOW_CELLS)
    STEP(add_bytes, word_t, cell_t, flow_bytes, flow.cell, bit<32>, flow.bytes, ADD_AND_READ, flow.size)

    action borrow() {
        flow.lower_ones = flow.packets - 1;
    }

    action clear_lowest_one() {
        flow.lower_ones = flow.lower_ones & flow.packets;
    }

    apply {
        if (flow.is_tracked == 1) {
            add_packet();
        }
        if (flow.is_tracked == 1) {
            add_bytes();
        }
        borrow();
        clear_lowest_one();
    }
}

// The next segment starts before the last one's reach, unless one that was longer than the headers is missing.
#define follow_sequence(furthest, sequence, reach, skipped) \
    if (sequence > furthest) {                              \
        skipped = 1;                                        \
    } else {                                                \
        skipped = 0;                                        \
    }                                                       \
    furthest = reach;

// A sender that has lost a packet, or is about to hear of CE, will slow down without a further mark.
// Writes flow.signal, once in a tick at most.
control NoticeSignal(in tcp_h tcp, in bit<1> is_refused, inout flow_work_t flow) {
    REGISTER(word_t, cell_t, flow_furthest, FLOW_CELLS)
    STEP(advance, word_t, cell_t, flow_furthest, flow.cell,
         bit<1>, flow.has_skipped, follow_sequence, tcp.sequence, flow.reach)

    REGISTER(word_t, cell_t, flow_signal_tick, FLOW_CELLS)
    STEP(flag, word_t, cell_t, flow_signal_tick, flow.cell, bit<1>, flow.signal, REPLACE, flow.tick)

    action find_reach() {
        flow.reach = tcp.sequence + flow.size;
    }

    apply {
        find_reach();
        if (flow.is_tracked == 1 && tcp.isValid()) {
            advance();
        }
        if (flow.is_tracked == 1 && flow.watch.marks == 1 && tcp.isValid()
                && (flow.has_skipped == 1 || flow.ecn == ECN_CE || is_refused == 1)) {
            flag();
        }
    }
}

// Comes after admission, which says whether the packet is refused.
control TrackFlow(in tcp_h tcp, in bit<9> out_port, in bit<32> now_us, in bit<1> is_refused, inout flow_work_t flow) {
    action read_clock() {
        flow.tick = now_us | ((1 << ROUND_REPORT_SHIFT) - 1);  // never 0, which a new cell holds
    }

    apply {
        read_clock();
        if (flow.has_cell == 1 && flow.port == out_port) {
            flow.is_tracked = 1;
        }
        CountPacket.apply(flow);
        FollowGaps.apply(now_us, flow);
        CountRound.apply(flow);
        NoticeSignal.apply(tcp, is_refused, flow);
    }
}

// Whether the stamp is to name the flow's cell, for UseArming.
#define MAY_BE_MARKED(flow) (flow.is_tracked == 1 && flow.watch.marks == 1 && flow.ecn != ECN_NOT_ECT)

#undef STEP_ROOM
#define STEP_ROOM step

// After the queue. Sets `mark` for one packet each time that the controller arms the flow.
control UseArming(in cell_t cell, inout bit<1> mark, inout step_t step) {
    OPEN_REGISTER(word_t, cell_t, flow_armed, FLOW_CELLS)
    STEP(disarm, word_t, cell_t, flow_armed, cell, bit<1>, mark, REPLACE, 0)

    apply {
        disarm();
    }
}

#undef take_turn
#undef arrive
#undef add_to_window
#undef add_round
#undef follow_sequence
#undef STEP_ROOM

#endif
