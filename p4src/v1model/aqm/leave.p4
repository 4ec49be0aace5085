// The second pass, for a packet whose stamp has a flag in its port. Comes before LeaveBacklog and the deadline.
#ifndef P4QOS_V1MODEL_AQM_LEAVE_P4
#define P4QOS_V1MODEL_AQM_LEAVE_P4

#include "codel.p4"
#include "dualpi2.p4"

control LeaveAqm(in qos_t qos, inout work_h work, inout aqm_work_h aqm, inout stamp_h stamp) {
    apply {
        work.row = ROW_OF(work.slot);
        if (stamp.port >= STAMP_IN_C) {
            LeaveDualQueue.apply(qos, work, aqm, stamp);
        } else {
            LeaveCodel.apply(work, stamp);
        }
    }
}

#endif
