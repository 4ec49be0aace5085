// Reads flow.print, flow.size and the class. Adds to the class's flow time if the flow carries traffic, and
// makes the packet a candidate for dropping if the flow is over its limit.
//
// A flow has sent no more than the lesser of its buckets says, in a filter of two stages. The architecture gives
// their size, as PERIOD_BUCKET_BITS.
//
// A flow hashes to a cell of a timestamp vector (Kim and O'Hallaron, 2003), which is live for LIFE_US after
// each write. Nobody scans the vector. A write prolongs its cell's life by the time since the last one, or by
// a whole life if that is less, and the class adds this up: the sum grows by one second a second for each
// live cell.
#ifndef P4QOS_FLOWS_COUNT_P4
#define P4QOS_FLOWS_COUNT_P4

#include "../flow_count.p4"
#include "../headers.p4"
#include "work.p4"

#define STEP_ROOM count.step

#define PERIOD_BUCKET0(flow) flow.print[PERIOD_BUCKET_BITS - 1:0]
#define PERIOD_BUCKET1(flow) flow.print[31:32 - PERIOD_BUCKET_BITS]

#define add_in_period(bytes, its_period, period, size, result) \
    if (its_period != period) {                                \
        bytes = size;                                          \
    } else {                                                   \
        bytes = bytes |+| size;                                \
    }                                                          \
    its_period = period;                                       \
    result = bytes;

// Writes count.bytes0 and count.bytes1.
control ChargeFlow(in flow_work_t flow, inout count_work_h count) {
    INDEXER(low_bits, PERIOD_BUCKET_BITS)
    OPEN_REGISTER(pair_t, bit<PERIOD_BUCKET_BITS>, period_stage0, 1 << PERIOD_BUCKET_BITS)
    STEP(charge0, pair_t, bit<PERIOD_BUCKET_BITS>, period_stage0, CUT(low_bits, PERIOD_BUCKET0(flow)),
         bit<32>, count.bytes0, add_in_period, count.period, flow.size)

    INDEXER(high_bits, PERIOD_BUCKET_BITS)
    OPEN_REGISTER(pair_t, bit<PERIOD_BUCKET_BITS>, period_stage1, 1 << PERIOD_BUCKET_BITS)
    STEP(charge1, pair_t, bit<PERIOD_BUCKET_BITS>, period_stage1, CUT(high_bits, PERIOD_BUCKET1(flow)),
         bit<32>, count.bytes1, add_in_period, count.period, flow.size)

    apply {
        charge0();
        charge1();
    }
}

// Reads count.carries.
control ProlongLife(in flow_work_t flow, in slot_t slot, inout count_work_h count) {
    INDEXER(vector_cell, 16)
    REGISTER(word_t, bit<16>, timestamp_vector, VECTOR_CELLS)
    STEP(touch, word_t, bit<16>, timestamp_vector, JOIN(vector_cell, count.vector[0:0], flow.print[22:8]),
         bit<32>, count.before_us, EXCHANGE, count.now_us)

    OPEN_REGISTER(sum_t, slot_t, flow_time_us, SLOTS)
    UPDATE(prolong, sum_t, slot_t, flow_time_us, slot, ADD_TO, (sum_t)count.prolonged_us)

    action measure_gap() {
        count.prolonged_us = count.now_us - count.before_us;
    }

    action cut_to_life() {
        count.prolonged_us = LESSER(count.prolonged_us, LIFE_US);
    }

    apply {
        if (count.carries == 1) {
            touch();
        }
        measure_gap();
        cut_to_life();
        if (count.carries == 1) {
            prolong();
        }
    }
}

control CountAndLimit(in bit<32> now_us, in flow_work_t flow, inout qos_t qos) {
    count_work_h count;

    action read_clock() {
        count = { now_us = now_us, period = now_us & ~(LIFE_US - 1), ... };
    }

    action compare() {
        count.excess0 = count.bytes0 |-| count.limit_bytes;
        count.excess1 = count.bytes1 |-| count.limit_bytes;
        count.bytes0 = count.bytes0 |-| count.uncounted_bytes;
        count.bytes1 = count.bytes1 |-| count.uncounted_bytes;
    }

    action pick() {
        qos.candidate = 1;
    }

    // While the class has a drop weight, that alone picks the candidates.
    table over_limit {
        key = { count.excess0 : ternary; count.excess1 : ternary; qos.profile.drop_odds : ternary; }
        actions = { pick; NoAction; }
        const entries = {
            (0, _, _) : NoAction();
            (_, 0, _) : NoAction();
            (_, _, 0) : pick();
        }
        const default_action = NoAction();
    }

    action carry(bit<8> carries) {
        count.carries = carries;
    }

    table carries_traffic {
        key = {
            count.bytes0 : ternary;
            count.bytes1 : ternary;
            count.counts_acks : ternary;
            qos.key.proto : ternary;
            flow.size : ternary;
        }
        actions = { carry; }
        const entries = {
            (0, _, _, _, _) : carry(0);
            (_, 0, _, _, _) : carry(0);
            (_, _, 0, PROTO_TCP, 0 &&& ~(LEAST_SEGMENT_BYTES - 1)) : carry(0);
        }
        const default_action = carry(1);
    }

    apply {
        read_clock();
        if (qos.key.is_ip == 1) {
            ChargeFlow.apply(flow, count);
        }
        SelectFlowRule.apply(qos, count);
        compare();
        over_limit.apply();
        carries_traffic.apply();
        ProlongLife.apply(flow, qos.slot, count);
    }
}

#undef add_in_period
#undef STEP_ROOM

#endif
