// Reads flow.print. Finds the flow's bucket in each stage, and passes the packet through the filter.
#ifndef P4QOS_TNA_FILTER_P4
#define P4QOS_TNA_FILTER_P4

#include "headers.p4"

// As many as one ALU can reach.
#if __TARGET_TOFINO__ == 2
#define STAGE_BUCKETS (FILTER_BUCKETS / 2)
#else
#define STAGE_BUCKETS FILTER_BUCKETS
#endif

#include "../shared/flows/filter.p4"

// A CRC is linear, so stages that differed only in a salt would collide alike: each has its own polynomial.
#define FILTER_STAGE(N, POLYNOMIAL)                                              \
    CRCPolynomial<bit<16>>(POLYNOMIAL, false, false, false, 0, 0) polynomial##N; \
    Hash<bit<16>>(HashAlgorithm_t.CUSTOM, polynomial##N) hash##N;                \
    action place##N() { flow.bucket##N = hash##N.get({ flow.print }) & flow.watch.bucket_mask; }

control Filter(inout flow_work_t flow) {
    FILTER_STAGE(0, 0x8005)
    FILTER_STAGE(1, 0x1021)
    FILTER_STAGE(2, 0x3d65)
    FILTER_STAGE(3, 0x8bb7)

    action move_to_port() {
        flow.bucket0 = flow.bucket0 | flow.watch.first_bucket;
        flow.bucket1 = flow.bucket1 | flow.watch.first_bucket;
        flow.bucket2 = flow.bucket2 | flow.watch.first_bucket;
        flow.bucket3 = flow.bucket3 | flow.watch.first_bucket;
        flow.signature = flow.print ^ flow.watch.salt;
    }

    apply {
        place0();
        place1();
        place2();
        place3();
        move_to_port();
        PassStages.apply(flow);
    }
}

#undef FILTER_STAGE

#endif
