// Reads the profile and the backlog. Writes qos.fate, counts it, and gives the packet's sequence.
#ifndef P4QOS_V1MODEL_ADMIT_P4
#define P4QOS_V1MODEL_ADMIT_P4

#include "backlog.p4"
#include "guard.p4"
#include "learnt_cap.p4"
#include "measure.p4"
#include "virtual_queue.p4"

// Reads and writes qos.fate. A full buffer is a fact, but the other two drops are choices, which a loss bound
// can overrule.
control KeepLossBound(inout qos_t qos, inout work_h work) {
#define STEP_ROOM work.step
    ALLOWANCE_STEPS(loss_credit, work.slot, qos.profile.allowance, work.granted)
#undef STEP_ROOM

    apply {
        if (qos.fate == DROPPED_BY_WEIGHT || qos.fate == DROPPED_BY_CAP) {
            spend();
            if (work.granted == 0) {
                qos.fate = ADMITTED;
            }
        } else {
            earn();
        }
    }
}

control Admit(inout qos_t qos, inout work_h work, inout guard_h guard, in bit<2> ecn, inout stamp_h stamp) {
    apply {
        work.slot = (bit<32>)qos.slot;
        port_backlog.read(work.port_backlog, work.row);
        work.port_backlog = work.port_backlog + work.frame;  // as it will be, if this packet gets in
        PickCandidate.apply(qos, work.step);

        if (work.is_virtual == 1) {
            CheckVirtualQueue.apply(qos, work, stamp.arrival_us);
        } else {
            work.level = work.buffer_in_bytes == 1 ? work.port_backlog[63:32] : work.port_backlog[31:0];
            if (work.is_guarded == 1) {
                SelectGuard.apply(qos, work, guard);
            }
            CheckBacklog.apply(qos, work);
            if (qos.profile.deadline_us != 0) {
                CheckLearntCap.apply(qos, work);
            }
            if (guard.isValid() && guard.shares_drops == 1) {
                DeferDrop.apply(qos, work, guard);
            }
        }

        if (qos.profile.mark_ecn == 1 && qos.fate == DROPPED_BY_WEIGHT && ecn != ECN_NOT_ECT) {
            qos.fate = ADMITTED;
            stamp.mark = MARK_ALWAYS;
        }

        if (work.is_virtual == 1) {
            CheckQueueLimit.apply(qos, work);
        } else if (qos.profile.allowance != 0) {
            KeepLossBound.apply(qos, work);
        }

        if (guard.isValid() && guard.byte_time != 0) {
            KeepFloors.apply(qos, work, guard, stamp.arrival_us);
        }

        CountArrival.apply(qos, work, stamp);
        if (qos.fate == ADMITTED) {
            port_backlog.write(work.row, work.port_backlog);
        }
    }
}

#endif
