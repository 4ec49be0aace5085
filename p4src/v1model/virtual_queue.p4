// Tofino's admission, for `--tofino-model`. Reads the profile and qos.candidate, and writes qos.fate.
#ifndef P4QOS_V1MODEL_VIRTUAL_QUEUE_P4
#define P4QOS_V1MODEL_VIRTUAL_QUEUE_P4

#include "registers.p4"

#include "../shared/admit.p4"
#include "../shared/clock.p4"

// A header, so that other packets do not pay to clear it.
header virtual_work_h {
    virtual_queue_t queue;
    bit<6> padding;
}

control CheckVirtualQueue(inout qos_t qos, inout work_h work, in bit<48> now_us) {
    apply {
        virtual_work_h own = { queue = { size = work.frame[63:32], ... }, padding = 0 };
        SelectPace.apply(qos, own.queue);
        FollowClock.apply(now_us[31:0], qos, own.queue, work.step);
        Decide.apply(qos, own.queue, work.step);
        if (own.queue.refused == 0) {
            qos.fate = ADMITTED;
        }
    }
}

// The traffic manager's last resort: a queue holds no more than twice the buffer.
control CheckQueueLimit(inout qos_t qos, inout work_h work) {
    apply {
        work.cell = work.slot << 2;
        arrivals.read(work.count, work.cell);
        departed.read(work.departed, work.slot);
        if (qos.fate == ADMITTED && (work.count - work.departed)[63:32] >> 1 > qos.profile.limit) {
            qos.fate = DROPPED_BY_OVERFLOW;
        }
    }
}

#endif
