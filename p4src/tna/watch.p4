// Looks up a packet's flow and its port's filter, and tells the controller what became of them.
#ifndef P4QOS_TNA_WATCH_P4
#define P4QOS_TNA_WATCH_P4

#include "headers.p4"

// Reads the five-tuple and the output port. Writes flow.watch, flow.ecn, and a tracked flow's entry.
control FindFlow(in frame_t frame, in match_key_t fields, in PortId_t out_port, inout flow_work_t flow) {
    // The controller writes this entry again at the start of each period.
    action set_filter(bit<1> is_serial, bit<3> later_stages, bit<16> first_bucket, bit<16> bucket_mask,
                      bit<32> credit, bit<32> salt, bit<32> budget, bit<1> marks) {
        flow.watch = { 1, marks, is_serial, later_stages, first_bucket, bucket_mask, credit, salt, budget };
    }

    table watch {
        key = { out_port : exact @name("port"); }
        actions = { set_filter; @defaultonly NoAction; }
        const default_action = NoAction();
        size = ROWS;
    }

    // `port` is where the flow is heavy. With a `gap_us`, its rounds go by gaps and not by timestamps.
    action track(cell_t cell, PortId_t port, bit<32> gap_us) {
        flow.has_cell = 1;
        flow.cell = cell;
        flow.port = port;
        flow.gap_us = gap_us;
    }

    // A newcomer is written before the flow that it replaces is deleted, and a hash table cannot be filled.
#define TRACKED(IP)                                   \
    table tracked_##IP {                              \
        key = {                                       \
            frame.IP.src : exact @name("src");        \
            frame.IP.dst : exact @name("dst");        \
            fields.proto : exact @name("proto");   \
            fields.sport : exact @name("sport");   \
            fields.dport : exact @name("dport");   \
        }                                             \
        actions = { track; @defaultonly NoAction; }   \
        const default_action = NoAction();            \
        size = 2 * FLOW_CELLS;                        \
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

// A packet has one digest, and these displace a station's. The station's next packet announces it again.
const DigestType_t FLOW_EVENT = 2;
const DigestType_t NEW_IPV4_FLOW = 3;
const DigestType_t NEW_IPV6_FLOW = 4;

// All three kinds share one series of numbers, so that the controller can count those that it misses.
struct flow_event_t {
    bit<32> serial;
    slot_t slot;
    cell_t cell;
    bit<32> time_us;
    bit<32> packets;
    bit<32> bytes;
    bit<32> rounds;
    bit<1> first_is_new;
    bit<1> second_is_new;
    bit<1> signal;
    bit<2> ecn;
}

struct new_ipv4_flow_t {
    bit<32> serial;
    slot_t slot;
    bit<32> src;
    bit<32> dst;
    bit<8> proto;
    bit<16> sport;
    bit<16> dport;
}

struct new_ipv6_flow_t {
    bit<32> serial;
    slot_t slot;
    bit<128> src;
    bit<128> dst;
    bit<8> proto;
    bit<16> sport;
    bit<16> dport;
}

struct budget_t {
    bit<32> spent;
    bit<32> period;  // as its credit
}

// Reads what Filter and Track wrote. Chooses the digest, if any. The largest flows reach the threshold first,
// so they are the ones within the budget.
control ReportFlow(in frame_t frame, in row_t row, inout flow_work_t flow,
                   inout ingress_intrinsic_metadata_for_deparser_t for_deparser) {
    bit<1> is_affordable = 0;

    Register<bit<32>, bit<1>>(1) flow_serial;
    RegisterAction<bit<32>, bit<1>, bit<32>>(flow_serial) next_serial = {
        void apply(inout bit<32> serial, out bit<32> result) {
            serial = serial + 1;
            result = serial;
        }
    };

    Register<budget_t, row_t>(ROWS) flow_budget;
    RegisterAction<budget_t, row_t, bit<1>>(flow_budget) spend = {
        void apply(inout budget_t budget, out bit<1> granted) {
            granted = 0;
            if (budget.period != flow.watch.credit || budget.spent < flow.watch.budget) {
                granted = 1;
            }
            if (budget.period != flow.watch.credit) {
                budget.spent = 1;
            } else {
                budget.spent = budget.spent |+| 1;
            }
            budget.period = flow.watch.credit;
        }
    };

    action number_new_flow() {
        flow.serial = next_serial.execute(0);
    }

    action report_event() {
        flow.serial = next_serial.execute(0);
        for_deparser.digest_type = FLOW_EVENT;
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
        actions = { number_new_flow; report_event; NoAction; }
        const entries = {
            (0, 1, 1, _, _, _) : number_new_flow();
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
            is_affordable = spend.execute(row);
        }
        if (is_affordable == 1) {
            if (frame.ipv4.isValid()) {
                for_deparser.digest_type = NEW_IPV4_FLOW;
            } else {
                for_deparser.digest_type = NEW_IPV6_FLOW;
            }
        }
    }
}

#endif
