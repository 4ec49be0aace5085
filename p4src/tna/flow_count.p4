// Reads the five-tuple, the class and the frame's size. Adds to the class's flow time if the flow carries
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

control CountFlows(in frame_t frame, in bit<32> now_us, in bit<32> size, inout qos_t qos) {
    count_work_h count;
    bit<32> print;
    bit<32> period;
    bit<32> length;  // as the IP header gives it: `size` is ready three stages later
    bit<32> bytes0;
    bit<32> bytes1;
    bit<32> excess0;
    bit<32> excess1;
    Hash<bit<32>>(HashAlgorithm_t.CRC32) hash_ipv4;
    Hash<bit<32>>(HashAlgorithm_t.CRC32) hash_ipv6;
    Hash<bit<32>>(HashAlgorithm_t.IDENTITY) widen_ipv4;
    Hash<bit<32>>(HashAlgorithm_t.IDENTITY) widen_ipv6;

#define STAGE(N)                                                                 \
    Hash<bit<14>>(HashAlgorithm_t.IDENTITY) place##N;                            \
    Register<period_bucket_t, bit<14>>(1 << 14) period_stage##N;                 \
    RegisterAction<period_bucket_t, bit<14>, bit<32>>(period_stage##N) add##N = {\
        void apply(inout period_bucket_t bucket, out bit<32> bytes) {            \
            if (bucket.period != period) {                                       \
                bucket.bytes = length;                                           \
            } else {                                                             \
                bucket.bytes = bucket.bytes + length;                            \
            }                                                                    \
            bucket.period = period;                                              \
            bytes = bucket.bytes;                                                \
        }                                                                        \
    };                                                                           \
    action filter##N() { bytes##N = add##N.execute(place##N.get({ print[16 * N + 13:16 * N] })); }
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

    action print_ipv4() {
        print = hash_ipv4.get({ frame.ipv4.src, frame.ipv4.dst, qos.key.proto, qos.key.sport, qos.key.dport });
    }

    action print_ipv6() {
        print = hash_ipv6.get({ frame.ipv6.src, frame.ipv6.dst, qos.key.proto, qos.key.sport, qos.key.dport });
    }

    action measure_ipv4() {
        length = widen_ipv4.get({ 16w0, frame.ipv4.total_length });
    }

    action measure_ipv6() {
        length = widen_ipv6.get({ 16w0, frame.ipv6.payload_length });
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

    action carries() {}

    table carries_traffic {
        key = { bytes0 : ternary; bytes1 : ternary; qos.key.proto : ternary; size : ternary; }
        actions = { carries; NoAction; }
        const entries = {
            (0, _, _, _) : NoAction();
            (_, 0, _, _) : NoAction();
            (_, _, PROTO_TCP, 0 &&& ~(LEAST_SEGMENT_BYTES - 1)) : NoAction();
        }
        const default_action = carries();
    }

    apply {
        read_clock();
        if (frame.ipv6.isValid()) {
            print_ipv6();
            measure_ipv6();
        } else {
            print_ipv4();
            measure_ipv4();
        }
        SelectFlowRule.apply(qos, count);
        if (qos.key.is_ip == 1) {
            filter0();
            filter1();
            compare();
            over_limit.apply();
            switch (carries_traffic.apply().action_run) {
                carries: {
                    count.before_us = touch.execute(place.get({ count.vector, print[22:8] }));
                    measure_gap();
                    cut_to_life();
                    prolong.execute(qos.slot);
                }
            }
        }
    }
}

#endif
