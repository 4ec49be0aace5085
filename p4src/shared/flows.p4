// Following single flows: the sizes, and the headers that it reads. The controls are in flows/.
#ifndef P4QOS_FLOWS_P4
#define P4QOS_FLOWS_P4

#include "types.p4"

// A connection has two cells, one for each direction. The cell's lowest bit is its side.
#define CONNECTIONS 1024
#define FLOW_CELLS 2048
typedef bit<11> cell_t;

#define FILTER_BUCKETS 65536  // in each stage, for all ports together, where an ALU can reach so many
#define REPORTED_CELLS 16384

// Two no-operations, then kind 8 and length 10: where RFC 7323 (appendix A) puts the timestamps.
const bit<32> TIMESTAMPS_FIRST = 0x0101080a;

// A flow's rounds, and its signs of congestion, are each reported at most once in 2^this microseconds.
#define ROUND_REPORT_SHIFT 12

// TCP's header after the ports.
header tcp_h {
    bit<32> sequence;
    bit<32> acknowledged;
    bit<4> data_offset;
    bit<12> flags;
    bit<48> rest;
}

// The first twelve bytes of its options, whatever they are.
header timestamps_h {
    bit<32> layout;
    bit<32> value;
    bit<32> echo;
}

#endif
