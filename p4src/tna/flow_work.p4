// What the controls that follow or count flows tell each other.
#ifndef P4QOS_TNA_FLOW_WORK_P4
#define P4QOS_TNA_FLOW_WORK_P4

#include "../shared/flows.p4"

// A port's entry in the table `watch`.
struct watch_t {
    bit<1> is_on;
    bit<1> marks;
    bit<1> is_serial;
    bit<3> later_stages;  // a bit for each stage in use after the first
    bit<16> first_bucket;
    bit<16> bucket_mask;
    bit<32> credit;  // see filter.p4
    bit<32> salt;    // differs from period to period and from port to port
    bit<32> budget;
}

struct flow_work_t {
    bit<32> print;  // a hash of the five-tuple
    bit<32> size;   // of this frame, without its tags
    watch_t watch;

    // Both are set for the first packet of a period that the filter passes.
    bit<1> first_is_new;
    bit<1> second_is_new;

    // From the tables of tracked flows.
    bit<1> has_cell;
    cell_t cell;
    PortId_t port;
    bit<32> gap_us;

    bit<1> is_tracked;  // at this port; otherwise the entry only names the way back of one that is
    bit<1> opens;       // a round
    bit<32> rounds;     // so far, if this packet is to report them; otherwise 0
    bit<32> packets;
    bit<32> bytes;
    bit<32> lower_ones;  // `packets` without its lowest set bit
    bit<2> ecn;
    bit<1> signal;  // a sign of congestion is to be reported
    bit<32> serial;
}

#endif
