// Counting a class's flows and limiting each: the sizes, and each class's rule. The control is in flows/count.p4.
#ifndef P4QOS_FLOW_COUNT_P4
#define P4QOS_FLOW_COUNT_P4

#include "steps.p4"
#include "types.p4"

#define VECTOR_CELLS 65536  // two vectors, which all ports share

// A flow's bytes are counted over periods as long as a cell's life. They go by the switch's own clock, so that no
// flow stays over its limit when the controller stops.
#define LIFE_SHIFT 20
const bit<32> LIFE_US = 1 << LIFE_SHIFT;

// A TCP segment shorter than this is taken for an acknowledgement.
const bit<32> LEAST_SEGMENT_BYTES = 128;

// A header, though never emitted: BMv2 clears every other kind of variable for every packet.
header count_work_h {
    // The class's rule.
    bit<32> limit_bytes;      // for one flow in one period
    bit<32> uncounted_bytes;  // a flow is counted once it has sent more than this in the period
    bit<8> counts_acks;
    bit<8> vector;

    bit<32> now_us;
    bit<32> period;
    bit<32> bytes0;  // of the period, in the flow's bucket of each stage
    bit<32> bytes1;
    bit<32> excess0;  // of those over the limit
    bit<32> excess1;
    bit<8> carries;  // traffic, so the flow is counted
    bit<32> before_us;
    bit<32> prolonged_us;
    step_t step;
}

// Reads qos.row and qos.traffic_class. Writes which vector the class's flows go to, which count, and their limit.
control SelectFlowRule(in qos_t qos, inout count_work_h count) {
    action set_flow_rule(bit<8> vector, bit<32> limit_bytes, bit<32> uncounted_bytes, bit<8> counts_acks) {
        count.vector = vector;
        count.limit_bytes = limit_bytes;
        count.uncounted_bytes = uncounted_bytes;
        count.counts_acks = counts_acks;
    }

    table flow_rule {
        key = {
            qos.row : exact @name("row");
            qos.traffic_class : exact @name("traffic_class");
        }
        actions = { set_flow_rule; }
        const default_action = set_flow_rule(0, 0xffffffff, 0xffffffff, 0);
        size = SLOTS;
    }

    apply {
        flow_rule.apply();
    }
}

#endif
