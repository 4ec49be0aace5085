// Following single flows: the parts that need no particular architecture. Each step is written for one
// stateful ALU: two words of state, two comparisons, two operands and one result. They are macros
// because a function's parameters would cost every packet on BMv2, watched or not.
#ifndef P4QOS_FLOWS_P4
#define P4QOS_FLOWS_P4

#include "types.p4"

// A connection has two cells, one for each direction. The cell's lowest bit is its side.
#define CONNECTIONS 1024
#define FLOW_CELLS 2048
typedef bit<11> cell_t;

#define FILTER_BUCKETS 65536  // in each stage, for all ports together
#define REPORTED_CELLS 16384

// Two no-operations, then kind 8 and length 10: where RFC 7323 (appendix A) puts the timestamps.
const bit<32> TIMESTAMPS_FIRST = 0x0101080a;

// A flow's rounds are reported at most once in 2^this microseconds. The others are only counted.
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

// The two ends pass a timestamp back and forth. The switch waits for one end to echo the other's, and
// then for the answer to that, so each side's turn comes once a round trip however the packets are spaced.
#define TAKE_TURN(awaited, latest, side, timestamps, opens)   \
    if (awaited == (side) && timestamps.echo >= latest) {     \
        awaited = 1 - (side);                                 \
        latest = timestamps.value;                            \
        opens = 1;                                            \
    } else {                                                  \
        opens = 0;                                            \
    }

// `reach` is the sequence number plus the frame's size. The next segment starts before that, unless one
// that was longer than the headers is missing.
#define FOLLOW_SEQUENCE(furthest, sequence, reach, skipped)   \
    if (sequence > furthest) {                                \
        skipped = 1;                                          \
    } else {                                                  \
        skipped = 0;                                          \
    }                                                         \
    furthest = reach;

#endif
