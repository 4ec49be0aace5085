// The working variables that v1model adds to those of the shared controls on flows, and their digests.
#ifndef P4QOS_V1MODEL_FLOW_WORK_P4
#define P4QOS_V1MODEL_FLOW_WORK_P4

#include "../steps.p4"

#include "../../shared/flows/work.p4"

typedef flow_work_t flow_work_h;

// Valid together with the flow's work, and only on a switch that watches or counts flows.
header flow_glue_h {
    bit<32> crc32;
    bit<32> crc16;
    bit<64> long_print;
    bit<32> left0;  // in the flow's bucket of each stage
    bit<32> left1;
    bit<32> left2;
    bit<32> left3;
    bit<32> most_left;
    bit<64> head;  // of a digest
    bit<3> report;
    bit<1> refused;
    bit<1> is_only_counted;  // the switch watches no flows
    bit<3> padding;
}

// The bits of the stamp's `mark`.
const bit<8> MARK_ALWAYS = 1;
const bit<8> MARK_IF_ARMED = 2;

header ipv4_tuple_h {
    bit<32> src;
    bit<32> dst;
    bit<32> ports;
    bit<8> proto;
}

header ipv6_tuple_h {
    bit<128> src;
    bit<128> dst;
    bit<32> ports;
    bit<8> proto;
}

// Each field of a digest costs every packet on BMv2, so they are packed. `head` is a serial number (32 bits),
// the slot (16), and a tracked flow's cell or a new one's protocol (16).
struct flow_event_t {
    bit<64> head;
    bit<64> total;   // bytes and packets
    bit<64> detail;  // the time in microseconds (32), rounds (27), first and second are new, signal, the ECN field (2)
}

struct new_ipv4_flow_t {
    bit<64> head;
    bit<32> ports;
    bit<64> addresses;
}

struct new_ipv6_flow_t {
    bit<64> head;
    bit<32> ports;
    bit<128> src;
    bit<128> dst;
}

#endif
