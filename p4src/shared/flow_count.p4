// Counting a class's flows and limiting each: what both architectures keep, and the steps that both take.
//
// A flow hashes to a cell of a timestamp vector (Kim and O'Hallaron, 2003), which is live for LIFE_US after
// each write. Nobody scans the vector. A write prolongs its cell's life by the time since the last one, or by
// a whole life if that is less, and the class adds this up: the sum grows by one second a second for each
// live cell.
#ifndef P4QOS_FLOW_COUNT_P4
#define P4QOS_FLOW_COUNT_P4

#include "types.p4"

#define VECTOR_CELLS 65536  // two vectors, which all ports share

// The heavy-hitter filter's period is as long as a life. It goes by the switch's own clock, so that no flow
// stays over its limit when the controller stops.
#define LIFE_SHIFT 20
const bit<32> LIFE_US = 1 << LIFE_SHIFT;

// A flow is counted once it has sent more than any one frame in the period. A TCP segment shorter than
// LEAST_SEGMENT_BYTES is taken for an acknowledgement, which asks for no share.
const bit<32> LEAST_FLOW_BYTES = 1600;
const bit<32> LEAST_SEGMENT_BYTES = 128;

// A header, though never emitted: BMv2 clears every other kind of variable for every packet.
header count_work_h {
    bit<32> limit_bytes;  // for one flow in one period
    bit<32> now_us;
    bit<32> before_us;
    bit<32> prolonged_us;
    bit<1> vector;
    bit<1> is_watched;
    bit<6> padding;
}

// Reads qos.row and qos.traffic_class. Writes which vector the class's flows go to, and their limit.
control SelectFlowRule(in qos_t qos, inout count_work_h count) {
    action set_flow_rule(bit<1> vector, bit<32> limit_bytes) {
        count.vector = vector;
        count.limit_bytes = limit_bytes;
    }

    table flow_rule {
        key = {
            qos.row : exact @name("row");
            qos.traffic_class : exact @name("traffic_class");
        }
        actions = { set_flow_rule; }
        const default_action = set_flow_rule(0, 0xffffffff);
        size = SLOTS;
    }

    apply {
        flow_rule.apply();
    }
}

#endif
