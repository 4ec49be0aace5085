// What the algorithms of active queue management share.
#ifndef P4QOS_V1MODEL_AQM_WORK_P4
#define P4QOS_V1MODEL_AQM_WORK_P4

// Probabilities have 32 binary places: a long round trip on a fast link needs one drop in a million.
const bit<64> AQM_CERTAIN = 1 << 32;

// Valid for the packets of a port that has such an algorithm.
header aqm_work_h {
    bit<32> ahead_bytes;   // the port's backlog as the packet comes
    bit<32> spared_bytes;  // nothing is dropped or marked up to this backlog
    bit<64> probability;
    bit<64> roll;
    bit<64> sum;           // of the probabilities since the last drop or mark

    // CoDel's. The times are moments.
    int<64> target;
    int<64> interval;
    int<64> due;
    bit<64> drops;
    bit<64> root;  // 1 / sqrt(drops), with 30 binary places
    bit<32> condemned;
    bit<32> released;
    bit<2> phase;

    // DualPI2's.
    bit<1> any_ect;
    bit<5> l_queue;
    bit<16> l_tail;

    bit<1> takes_marks;  // otherwise ECN-capable packets are dropped too
    bit<7> padding;
}

// Drops the packet, or has the second pass mark it.
#define AQM_SIGNAL()                                  \
    if (aqm.takes_marks == 1 && ecn != ECN_NOT_ECT) { \
        stamp.mark = MARK_ALWAYS;                     \
    } else {                                          \
        qos.fate = DROPPED_BY_WEIGHT;                 \
    }

#endif
