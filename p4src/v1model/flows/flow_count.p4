// Counts the flows of a class, and holds each to its limit.
#ifndef P4QOS_V1MODEL_FLOW_COUNT_P4
#define P4QOS_V1MODEL_FLOW_COUNT_P4

#include "filter.p4"

#define PERIOD_BUCKET_BITS 17
register<pair_t>(1 << PERIOD_BUCKET_BITS) period_stage0;
register<pair_t>(1 << PERIOD_BUCKET_BITS) period_stage1;

#include "../../shared/flows/count.p4"

// Before Admit.
control CountFlows(in headers_t hdr, inout metadata_t meta) {
    apply {
        if (meta.qos.key.is_ip == 1) {
            meta.glue.setValid();
            if (!meta.flow.isValid()) {
                meta.flow.setValid();
                meta.glue.is_only_counted = 1;
            }
            HashFlow.apply(hdr, meta);
            CountAndLimit.apply(meta.arrival_us[31:0], meta.flow, meta.qos);
        }
    }
}

// What a switch can add that may touch a bucket twice. After Admit: a flow is not charged for a packet that its class's
// cap has dropped. Otherwise flows that are all greedy would all be cut off early in the period, with the share unused.
control RefundFlow(inout flow_work_t flow) {
    const bit<32> KEPT_BYTES = 4096;  // so that the flow still counts as one that carries traffic

#define STEP_ROOM flow.step
#define refund(bytes, period, size) if (bytes > KEPT_BYTES + size) { bytes = bytes - size; }
    UPDATE(refund0, pair_t, bit<PERIOD_BUCKET_BITS>, period_stage0, PERIOD_BUCKET0(flow), refund, flow.size)
    UPDATE(refund1, pair_t, bit<PERIOD_BUCKET_BITS>, period_stage1, PERIOD_BUCKET1(flow), refund, flow.size)
#undef refund
#undef STEP_ROOM

    apply {
        refund0();
        refund1();
    }
}

#endif
