// Reads flow.print, flow.size and the class. Adds to the class's flow time if the flow carries
// traffic, and makes the packet a candidate for dropping if the flow is over its limit.
//
// The filter has two parallel stages here, without conservative update. See shared/flow_count.p4 for the rest.
#ifndef P4QOS_TNA_FLOW_COUNT_P4
#define P4QOS_TNA_FLOW_COUNT_P4

#include "../shared/flow_count.p4"
#include "headers.p4"

struct period_bucket_t {
    bit<32> bytes;
    bit<32> period;
}

control CountFlows(in bit<32> now_us, in flow_work_t flow, inout qos_t qos) {
    count_work_h count;
    bit<32> period;
    bit<32> bytes0 = 0;
    bit<32> bytes1 = 0;
    bit<32> excess0;
    bit<32> excess1;
    bit<1> carries = 0;

#define STAGE(N)                                                                 \
    Hash<bit<14>>(HashAlgorithm_t.IDENTITY) place##N;                            \
    Register<period_bucket_t, bit<14>>(1 << 14) period_stage##N;                 \
    RegisterAction<period_bucket_t, bit<14>, bit<32>>(period_stage##N) add##N = {\
        void apply(inout period_bucket_t bucket, out bit<32> bytes) {            \
            if (bucket.period != period) {                                       \
                bucket.bytes = flow.size;                                        \
            } else {                                                             \
                bucket.bytes = bucket.bytes + flow.size;                         \
            }                                                                    \
            bucket.period = period;                                              \
            bytes = bucket.bytes;                                                \
        }                                                                        \
    };                                                                           \
    action filter##N() { bytes##N = add##N.execute(place##N.get({ flow.print[16 * N + 13:16 * N] })); }
    STAGE(0) STAGE(1)
#undef STAGE

    Hash<bit<16>>(HashAlgorithm_t.IDENTITY) place;
    Register<bit<32>, bit<16>>(VECTOR_CELLS) timestamp_vector;
    RegisterAction<bit<32>, bit<16>, bit<32>>(timestamp_vector) touch = {
        void apply(inout bit<32> written_us, out bit<32> before_us) {
            before_us = written_us;
            written_us = count.now_us;
        }
    };

    Register<bit<32>, slot_t>(SLOTS) flow_time_us;
    RegisterAction<bit<32>, slot_t, bit<32>>(flow_time_us) prolong = {
        void apply(inout bit<32> sum_us) {
            sum_us = sum_us + count.prolonged_us;
        }
    };

    action read_clock() {
        count.setValid();
        count.now_us = now_us;
        period = now_us & ~(LIFE_US - 1);
    }

    action compare() {
        excess0 = bytes0 |-| count.limit_bytes;
        excess1 = bytes1 |-| count.limit_bytes;
        bytes0 = bytes0 |-| (LEAST_FLOW_BYTES - 1);
        bytes1 = bytes1 |-| (LEAST_FLOW_BYTES - 1);
    }

    action pick() {
        qos.candidate = 1;
    }

    table over_limit {
        key = { excess0 : ternary; excess1 : ternary; }
        actions = { pick; NoAction; }
        const entries = {
            (0, _) : NoAction();
            (_, 0) : NoAction();
        }
        const default_action = pick();
    }

    action measure_gap() {
        count.prolonged_us = count.now_us - count.before_us;
    }

    action cut_to_life() {
        count.prolonged_us = min(count.prolonged_us, LIFE_US);
    }

    action carry() {
        carries = 1;
    }

    table carries_traffic {
        key = { bytes0 : ternary; bytes1 : ternary; qos.key.proto : ternary; flow.size : ternary; }
        actions = { carry; NoAction; }
        const entries = {
            (0, _, _, _) : NoAction();
            (_, 0, _, _) : NoAction();
            (_, _, PROTO_TCP, 0 &&& ~(LEAST_SEGMENT_BYTES - 1)) : NoAction();
        }
        const default_action = carry();
    }

    apply {
        read_clock();
        if (qos.key.is_ip == 1) {
            filter0();
            filter1();
        }
        SelectFlowRule.apply(qos, count);
        compare();
        over_limit.apply();
        carries_traffic.apply();
        if (carries == 1) {
            count.before_us = touch.execute(place.get({ count.vector, flow.print[22:8] }));
        }
        measure_gap();
        cut_to_life();
        if (carries == 1) {
            prolong.execute(qos.slot);
        }
    }
}

#endif
