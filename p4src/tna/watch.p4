// The reports on flows, as digests.
#ifndef P4QOS_TNA_WATCH_P4
#define P4QOS_TNA_WATCH_P4

#include "headers.p4"

#include "../shared/flows/watch.p4"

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

// A packet has one digest, and these displace a station's. The station's next packet announces it again.
control ReportFlow(in frame_t frame, in row_t row, inout flow_work_t flow,
                   inout ingress_intrinsic_metadata_for_deparser_t for_deparser) {
    apply {
        ChooseReport.apply(frame, row, flow, for_deparser.digest_type);
    }
}

#endif
