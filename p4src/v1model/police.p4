// The ceiling of a class whose excess may not wait: a token bucket, kept as the time at which it will be full.
// Reads qos.traffic_class and qos.precedence. Moves the excess to another class, or counts it and sets qos.fate.
// A meter extern would count the frame's own bytes, and not what the link charges for it.
#ifndef P4QOS_V1MODEL_POLICE_P4
#define P4QOS_V1MODEL_POLICE_P4

#include "registers.p4"

control Police(inout qos_t qos, inout work_h work, inout ceiling_h bucket, in bit<48> now_us) {
    action set_ceiling(bit<32> slot, bit<64> byte_time, bit<64> depth, bit<64> whole_depth, bit<1> moves,
                       class_t to_class, bit<2> to_precedence) {
        work.slot = slot;
        work.now = MOMENT(now_us);
        work.cost = (moment_t)((work.frame >> 32) * byte_time);
        bucket.setValid();
        bucket.depth = (moment_t)depth;
        bucket.whole_depth = (moment_t)whole_depth;
        bucket.to_class = (bit<8>)to_class;
        bucket.to_precedence = to_precedence;
        bucket.moves = moves;
    }

    table ceiling {
        key = {
            qos.row : exact @name("row");
            qos.traffic_class : exact @name("traffic_class");
            qos.precedence : exact @name("precedence");
        }
        actions = { set_ceiling; @defaultonly NoAction; }
        const default_action = NoAction();
        size = SLOTS * 4;
    }

    apply {
        if (ceiling.apply().hit) {
            ceiling_clock.read(work.clock, work.slot);
            work.lag = work.now - work.clock;
            if (work.lag > 0 || work.lag < -bucket.whole_depth) {  // the second after a change of rate, or a wrap
                work.lag = 0;
            }
            work.lag = work.lag - work.cost;
            if (work.lag >= -bucket.depth) {
                work.clock = work.now - work.lag;
                ceiling_clock.write(work.slot, work.clock);
            } else if (bucket.moves == 1) {
                qos.traffic_class = (class_t)bucket.to_class;
                qos.precedence = bucket.to_precedence;
                work.moved = STAMP_MOVED;
            } else {
                qos.fate = DROPPED_BY_CAP;
                policed.read(work.count, work.slot);
                work.count = work.count + work.frame;
                policed.write(work.slot, work.count);
            }
        }
    }
}

#endif
