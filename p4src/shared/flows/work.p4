// What the controls that follow or count flows tell each other. All of it starts at zero.
#ifndef P4QOS_FLOWS_WORK_P4
#define P4QOS_FLOWS_WORK_P4

#include "../flows.p4"
#include "../steps.p4"

// A port's entry in the table `watch`.
struct watch_t {
    bit<1> is_on;
    bit<1> marks;
    bit<1> is_serial;
    bit<3> later_stages;  // a bit for each stage in use after the first
    bit<16> first_bucket;
    bit<16> bucket_mask;  // the number of its buckets, less one
    bit<32> credit;       // see filter.p4
    bit<32> exact_bytes;  // the threshold, for a switch that refines the filter; otherwise 0
    bit<32> salt;         // differs from period to period and from port to port
    bit<32> budget;       // of new flows that it may report in a period
}

WORK flow_work_t {
    // From the architecture.
    bit<32> print;  // a hash of the five-tuple
    bit<32> size;   // of this frame
    bit<16> bucket0;
    bit<16> bucket1;
    bit<16> bucket2;
    bit<16> bucket3;
    bit<32> signature;  // the print with the salt

    // From FindFlow.
    watch_t watch;
    bit<2> ecn;
    bit<1> has_cell;
    cell_t cell;
    bit<9> port;
    bit<32> gap_us;

    // From the filter: which stages hold the packet back, and whether it is the flow's first to pass in this period.
    bit<1> holds0;
    bit<1> holds1;
    bit<1> holds2;
    bit<1> holds3;
    bit<1> first_is_new;
    bit<1> second_is_new;

    // Of a tracked flow.
    bit<1> is_tracked;  // at this port; otherwise the entry only names the way back of one that is
    bit<32> tick;       // changes when a report is due again
    bit<32> next_due_us;
    bit<8> after_gap;
    bit<1> opens;    // a round
    bit<32> rounds;  // so far, if this packet is to report them; otherwise 0
    bit<32> packets;
    bit<32> bytes;
    bit<32> lower_ones;  // `packets` without its lowest set bit
    bit<32> reach;       // the sequence number plus the frame's size
    bit<1> has_skipped;
    bit<1> signal;  // a sign of congestion is to be reported

    bit<32> serial;  // of the report
    bit<1> is_affordable;
    step_t step;
}

#endif
