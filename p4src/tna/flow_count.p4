// Counts the flows of a class, and holds each to its limit.
#ifndef P4QOS_TNA_FLOW_COUNT_P4
#define P4QOS_TNA_FLOW_COUNT_P4

#include "headers.p4"

#define PERIOD_BUCKET_BITS 14
#include "../shared/flows/count.p4"

control CountFlows(in bit<32> now_us, in flow_work_t flow, inout qos_t qos) {
    apply {
        CountAndLimit.apply(now_us, flow, qos);
    }
}

#endif
