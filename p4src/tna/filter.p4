// The multistage filter (Estan and Varghese, 2002). Reads flow.print, flow.size and the port's settings.
// Writes flow.first_is_new and flow.second_is_new.
//
// A stateful ALU takes two operands, so one word, `credit`, is both the threshold and the period: its low
// byte changes with each period. A bucket that finds another credit starts from it, and then counts down.
// That first packet is not counted, and the driver takes a frame off the threshold to make up for it.
//
// A bucket is touched once, before the others are known, so the parallel form has no conservative update.
#ifndef P4QOS_TNA_FILTER_P4
#define P4QOS_TNA_FILTER_P4

#include "headers.p4"

// In each stage, for all ports together: as many as one ALU can reach.
#if __TARGET_TOFINO__ == 2
#define BUCKETS (FILTER_BUCKETS / 2)
#else
#define BUCKETS FILTER_BUCKETS
#endif

struct bucket_t {
    bit<32> bytes_left;
    bit<32> credit;
}

// Writes whether this stage holds the packet back. A CRC is linear, so stages that differed
// only in a salt would collide alike: each has its own polynomial.
#define FILTER_STAGE(N, POLYNOMIAL)                                                      \
    bit<16> bucket##N;                                                                   \
    bit<1> holds##N = 0;                                                                 \
    CRCPolynomial<bit<16>>(POLYNOMIAL, false, false, false, 0, 0) polynomial##N;         \
    Hash<bit<16>>(HashAlgorithm_t.CUSTOM, polynomial##N) hash##N;                        \
    Register<bucket_t, bit<16>>(BUCKETS) filter_stage##N;                                \
    RegisterAction<bucket_t, bit<16>, bit<1>>(filter_stage##N) charge##N = {             \
        void apply(inout bucket_t bucket, out bit<1> holds) {                            \
            holds = 0;                                                                   \
            if (bucket.credit != flow.watch.credit || bucket.bytes_left > flow.size) {   \
                holds = 1;                                                               \
            }                                                                            \
            if (bucket.credit != flow.watch.credit) {                                    \
                bucket.bytes_left = flow.watch.credit;                                   \
            } else {                                                                     \
                bucket.bytes_left = bucket.bytes_left |-| flow.size;                     \
            }                                                                            \
            bucket.credit = flow.watch.credit;                                           \
        }                                                                                \
    };                                                                                   \
    action place##N() { bucket##N = hash##N.get({ flow.print }) & flow.watch.bucket_mask; } \
    action count##N() { holds##N = charge##N.execute(bucket##N); }

// A flow leaves its mark in two places, so that two flows which share one of them do not report each other
// again and again.
#define REPORTED(NAME, BITS)                                                  \
    Hash<bit<14>>(HashAlgorithm_t.IDENTITY) NAME##_cell;                      \
    Register<bit<32>, bit<14>>(REPORTED_CELLS) reported_##NAME;               \
    RegisterAction<bit<32>, bit<14>, bit<1>>(reported_##NAME) sign_##NAME = { \
        void apply(inout bit<32> held, out bit<1> is_new) {                   \
            is_new = 0;                                                       \
            if (held != signature) {                                          \
                is_new = 1;                                                   \
            }                                                                 \
            held = signature;                                                 \
        }                                                                     \
    };                                                                        \
    action remember_##NAME() { flow.NAME##_is_new = sign_##NAME.execute(NAME##_cell.get({ flow.print[BITS] })); }

control Filter(inout flow_work_t flow) {
    bit<32> signature;
    FILTER_STAGE(0, 0x8005)
    FILTER_STAGE(1, 0x1021)
    FILTER_STAGE(2, 0x3d65)
    FILTER_STAGE(3, 0x8bb7)
    REPORTED(first, 13:0)
    REPORTED(second, 29:16)

    action move_to_port() {
        bucket0 = bucket0 | flow.watch.first_bucket;
        bucket1 = bucket1 | flow.watch.first_bucket;
        bucket2 = bucket2 | flow.watch.first_bucket;
        bucket3 = bucket3 | flow.watch.first_bucket;
        signature = flow.print ^ flow.watch.salt;
    }

    // A serial stage sees only the packets that no stage before it holds back.
#define REACHES(N, PASSED) (flow.watch.later_stages[N - 1:N - 1] == 1 && (flow.watch.is_serial == 0 || PASSED))

    apply {
        place0();
        place1();
        place2();
        place3();
        move_to_port();
        if (flow.watch.is_on == 1) { count0(); }
        if (REACHES(1, holds0 == 0)) { count1(); }
        if (REACHES(2, holds0 == 0 && holds1 == 0)) { count2(); }
        if (REACHES(3, holds0 == 0 && holds1 == 0 && holds2 == 0)) { count3(); }
        if (flow.watch.is_on == 1 && holds0 == 0 && holds1 == 0 && holds2 == 0 && holds3 == 0) {
            remember_first();
            remember_second();
        }
    }
}

#undef BUCKETS
#undef FILTER_STAGE
#undef REPORTED
#undef REACHES

#endif
