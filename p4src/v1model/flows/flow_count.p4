// Reads the five-tuple and the class. Adds to the class's flow time if the flow carries traffic, and makes
// the packet a candidate for dropping if the flow is over its limit. See shared/flow_count.p4.
#ifndef P4QOS_V1MODEL_FLOW_COUNT_P4
#define P4QOS_V1MODEL_FLOW_COUNT_P4

#include "filter.p4"
#include "../registers.p4"

// Reads the time and what the cell held. Writes count.prolonged_us.
control ProlongLife(inout count_work_h count) {
    apply {
        count.prolonged_us = count.now_us - count.before_us;
        if (count.prolonged_us[31:LIFE_SHIFT] != 0) {
            count.prolonged_us = LIFE_US;
        }
    }
}

control CountFlows(in headers_t hdr, inout metadata_t meta) {
    register<bit<32>>(VECTOR_CELLS) timestamp_vector;

    // The filter serves as a meter here: with a threshold this high, flow.least is the bytes of the period.
    action set_up_filter() {
        meta.count.setValid();
        meta.count.now_us = (bit<32>)meta.arrival_us;
        meta.count.is_watched = (bit<1>)meta.flow.isValid();
        meta.flow.setValid();
        meta.flow.is_serial = 0;
        meta.flow.stages = 3;
        meta.flow.first_bucket = 0;
        meta.flow.buckets = FILTER_BUCKETS;
        meta.flow.threshold = (1 << 27) - 1;
        meta.flow.base = meta.count.now_us >> LIFE_SHIFT << 27;
        meta.flow.size = meta.work.frame[63:32];
    }

    apply {
        if (meta.qos.key.is_ip == 1) {
            set_up_filter();
            SelectFlowRule.apply(meta.qos, meta.count);
            HashFlow.apply(hdr, meta);
            Filter.apply(meta.flow);
            if (meta.flow.least > meta.count.limit_bytes) {
                meta.qos.candidate = 1;
            }

            if (meta.flow.least >= LEAST_FLOW_BYTES
                    && (meta.qos.key.proto != PROTO_TCP || meta.flow.size >= LEAST_SEGMENT_BYTES)) {
                // The estimate assumes random cells, and a CRC would spread consecutive ports evenly.
                meta.flow.scrambled = (meta.flow.print ^ meta.flow.print >> 23) * 0xbf58476d1ce4e5b9;
                meta.flow.vector_cell = (bit<32>)(meta.count.vector ++ meta.flow.scrambled[63:49]);
                timestamp_vector.read(meta.count.before_us, meta.flow.vector_cell);
                timestamp_vector.write(meta.flow.vector_cell, meta.count.now_us);
                ProlongLife.apply(meta.count);
                meta.work.slot = (bit<32>)meta.qos.slot;
                flow_time_us.read(meta.flow.class_time_us, meta.work.slot);
                meta.flow.class_time_us = meta.flow.class_time_us + (bit<64>)meta.count.prolonged_us;
                flow_time_us.write(meta.work.slot, meta.flow.class_time_us);
            }
            if (meta.count.is_watched == 0) {
                meta.flow.setInvalid();
            }
        }
    }
}

#endif
