// Looks up a packet's flow and its port's filter, and decides what the controller is told of them.
#ifndef P4QOS_FLOWS_WATCH_P4
#define P4QOS_FLOWS_WATCH_P4

#include "work.p4"

// Reads the five-tuple and the output port. Writes flow.watch, flow.ecn, and a tracked flow's entry.
control FindFlow(in frame_t frame, in match_key_t fields, in bit<9> out_port, inout flow_work_t flow) {
    // The controller writes this entry again at the start of each period.
    action set_filter(bit<1> is_serial, bit<3> later_stages, bit<16> first_bucket, bit<16> bucket_mask,
                      bit<32> credit, bit<32> exact_bytes, bit<32> salt, bit<32> budget, bit<1> marks) {
        flow.watch = {
            1, marks, is_serial, later_stages, first_bucket, bucket_mask, credit, exact_bytes, salt, budget
        };
    }

    table watch {
        key = { out_port : exact @name("port"); }
        actions = { set_filter; @defaultonly NoAction; }
        const default_action = NoAction();
        size = ROWS;
    }

    // `port` is where the flow is heavy. With a `gap_us`, its rounds go by gaps and not by timestamps.
    action track(cell_t cell, bit<9> port, bit<32> gap_us) {
        flow.has_cell = 1;
        flow.cell = cell;
        flow.port = port;
        flow.gap_us = gap_us;
    }

    // A newcomer is written before the flow that it replaces is deleted, and a hash table cannot be filled.
#define TRACKED(IP)                                 \
    table tracked_##IP {                            \
        key = {                                     \
            frame.IP.src : exact @name("src");      \
            frame.IP.dst : exact @name("dst");      \
            fields.proto : exact @name("proto");    \
            fields.sport : exact @name("sport");    \
            fields.dport : exact @name("dport");    \
        }                                           \
        actions = { track; @defaultonly NoAction; } \
        const default_action = NoAction();          \
        size = 2 * FLOW_CELLS;                      \
    }
    TRACKED(ipv4)
    TRACKED(ipv6)
#undef TRACKED

    apply {
        if (frame.ipv4.isValid() || frame.ipv6.isValid()) {
            watch.apply();
        }
        if (frame.ipv4.isValid()) {
            flow.ecn = frame.ipv4.ecn;
            tracked_ipv4.apply();
        } else if (frame.ipv6.isValid()) {
            flow.ecn = frame.ipv6.ecn;
            tracked_ipv6.apply();
        }
    }
}

// The kinds of report. They share one series of numbers, so that the controller can count those that it misses.
const bit<3> FLOW_EVENT = 2;
const bit<3> NEW_IPV4_FLOW = 3;
const bit<3> NEW_IPV6_FLOW = 4;

#define STEP_ROOM flow.step

#define spend_report(spent, period, credit, budget, granted) \
    granted = 0;                                             \
    if (period != credit || spent < budget) {                \
        granted = 1;                                         \
    }                                                        \
    if (period != credit) {                                  \
        spent = 1;                                           \
    } else {                                                 \
        spent = spent |+| 1;                                 \
    }                                                        \
    period = credit;

// Reads what the filter and TrackFlow wrote. Writes flow.serial and the kind of report, if there is to be one.
// The largest flows reach the threshold first, so they are the ones within the budget.
control ChooseReport(in frame_t frame, in row_t row, inout flow_work_t flow, inout bit<3> report) {
    REGISTER(word_t, bit<1>, flow_serial, 1)
    STEP(number, word_t, bit<1>, flow_serial, 1w0, bit<32>, flow.serial, ADD_AND_READ, 1)

    REGISTER(pair_t, row_t, flow_budget, ROWS)
    STEP(ask_budget, pair_t, row_t, flow_budget, row,
         bit<1>, flow.is_affordable, spend_report, flow.watch.credit, flow.watch.budget)

    action report_event() {
        number();
        report = FLOW_EVENT;
    }

    table news {
        key = {
            flow.is_tracked : ternary;
            flow.first_is_new : ternary;
            flow.second_is_new : ternary;
            flow.signal : ternary;
            flow.lower_ones : ternary;
            flow.rounds : ternary;
        }
        actions = { number; report_event; NoAction; }
        const entries = {
            (0, 1, 1, _, _, _) : number();
            (0, _, _, _, _, _) : NoAction();
            (1, 1, 1, _, _, _) : report_event();
            (1, _, _, 1, _, _) : report_event();
            (1, _, _, _, 0, _) : report_event();  // at each power of two, so that a short flow has a rate too
            (1, _, _, _, _, 0) : NoAction();
            (1, _, _, _, _, _) : report_event();
        }
        const default_action = NoAction();
    }

    apply {
        news.apply();
        if (flow.is_tracked == 0 && flow.first_is_new == 1 && flow.second_is_new == 1) {
            ask_budget();
        }
        if (flow.is_affordable == 1) {
            if (frame.ipv4.isValid()) {
                report = NEW_IPV4_FLOW;
            } else {
                report = NEW_IPV6_FLOW;
            }
        }
    }
}

#undef spend_report
#undef STEP_ROOM

#endif
