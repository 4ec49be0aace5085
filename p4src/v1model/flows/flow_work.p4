// The working variables of the controls that follow flows, and their digests.
#ifndef P4QOS_V1MODEL_FLOW_WORK_P4
#define P4QOS_V1MODEL_FLOW_WORK_P4

#include "../../shared/flows.p4"

// Valid only while the switch watches flows. A header, so that other packets do not pay to clear it.
header flow_work_h {
    // From the table `watch`.
    bit<32> first_bucket;
    bit<32> buckets;
    bit<32> threshold;
    bit<32> base;  // what an empty bucket holds in this period
    bit<32> salt;  // differs from period to period and from port to port
    bit<32> budget;
    bit<8> stages;
    bit<1> is_serial;
    bit<1> marks;

    // From the tables of tracked flows.
    bit<1> is_tracked;  // at this port; otherwise the entry only names the way back of one that is
    bit<1> opens;
    bit<1> skipped;
    bit<3> padding;
    bit<32> cell;
    bit<32> gap_us;

    // The filter.
    bit<32> size;  // of this frame
    bit<32> crc32;
    bit<32> crc16;
    bit<64> print;
    bit<32> bucket0;
    bit<32> bucket1;
    bit<32> bucket2;
    bit<32> bucket3;
    bit<32> count0;
    bit<32> count1;
    bit<32> count2;
    bit<32> count3;
    bit<32> least;
    bit<32> raised;  // `least`, as a bucket holds it

    // ReportOnce: the flow's trace, where it looks for it, and what the two registers hold there.
    bit<32> trace;
    bit<32> index;
    bit<32> first;
    bit<32> second;

    // CountFlows.
    bit<64> scrambled;  // the print
    bit<32> vector_cell;
    bit<64> class_time_us;

    // A tracked flow's state.
    bit<32> connection;
    bit<64> echo;  // `awaited` and `latest`
    bit<32> awaited;
    bit<32> latest;
    bit<32> before_us;  // when its last packet came
    bit<32> window;
    bit<32> largest_window;
    bit<32> tick;
    bit<32> reported_tick;
    bit<32> furthest;
    bit<32> flagged;
    bit<32> packets_before;

    // For the digests.
    bit<32> budget_salt;  // of the period that `spent` counts
    bit<32> spent;
    bit<32> serial;
    bit<32> ports;
    bit<64> head;
    bit<32> time_us;
    bit<64> total;
    bit<32> rounds;
    bit<8> events;
}

// Values of the stamp's `mark`.
const bit<8> MARK_ALWAYS = 1;
const bit<8> MARK_IF_ARMED = 2;

const bit<8> EVENT_HEAVY = 1;   // the filter has passed it, for the first time in this period
const bit<8> EVENT_ROUND = 2;
const bit<8> EVENT_SIGNAL = 4;  // the first sign of congestion in this round
const bit<8> EVENT_COUNT = 8;   // its packets have reached a power of two, so a short flow has a rate too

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
// the slot (16), and a tracked flow's cell or a new one's protocol (16). All three kinds share one series
// of numbers, so that the controller can count those that it misses.
struct flow_event_t {
    bit<64> head;
    bit<64> total;   // a tally
    bit<64> detail;  // the time in microseconds (32), rounds (16), events (8), the ECN field (8)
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
