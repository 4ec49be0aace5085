// What DualPI2 (RFC 9332) does for each packet. The first pass chooses the queue, L or C, drops, and marks in C. The
// second marks in L, by the packet's own wait. The controller updates the probabilities.
//
// A class may have packets in both queues, so it is two FIFOs and not one. A packet's sequence therefore counts only
// what the class has put into the same queue, and the second pass turns that back into what LeaveBacklog expects.
#ifndef P4QOS_V1MODEL_AQM_DUALPI2_P4
#define P4QOS_V1MODEL_AQM_DUALPI2_P4

#include "dice.p4"

register<bit<16>>(ROWS) l_queue_tail;  // the number of the last packet to join the port's L queue

// The first pass. Reads aqm.ahead_bytes. Writes the profile's queue, qos.fate, and the stamp's mark and port.
control AqmDualPi2(inout qos_t qos, inout work_h work, inout aqm_work_h aqm, in bit<2> ecn, inout stamp_h stamp) {
    // `probability` is the classic one. In overload it takes no marks, and applies to L too.
    action set_dualpi2(bit<64> probability, bit<32> spared_bytes, bit<1> takes_marks, bit<1> any_ect,
                       bit<5> l_queue) {
        aqm.probability = probability;
        aqm.spared_bytes = spared_bytes;
        aqm.takes_marks = takes_marks;
        aqm.any_ect = any_ect;
        aqm.l_queue = l_queue;
    }

    table aqm_dualpi2 {
        key = { qos.row : exact @name("row"); }
        actions = { set_dualpi2; @defaultonly NoAction; }
        const default_action = NoAction();
        size = ROWS;
    }

    apply {
        if (aqm_dualpi2.apply().hit) {
            if (ecn & 1 == 1 || ecn != ECN_NOT_ECT && aqm.any_ect == 1) {  // ECT(1) and CE have the lower bit
                qos.profile.queue = aqm.l_queue;
                stamp.port = stamp.port | STAMP_IN_L;
                stamp.mark = MARK_BY_WAIT;
                if (aqm.takes_marks == 1) {
                    aqm.probability = 0;
                }
            } else {
                stamp.port = stamp.port | STAMP_IN_C;
            }
            if (aqm.probability != 0 && aqm.ahead_bytes > aqm.spared_bytes) {
                // By chance, as in Linux. The RFC's even spacing can put nearly all drops on one of two steady flows.
                AQM_ROLL()
                if (aqm.roll < aqm.probability) {
                    AQM_SIGNAL()
                }
            }
        }
    }
}

// The first pass, for a packet that is admitted. Reads and writes the stamp's sequence.
control JoinDualQueue(inout work_h work, inout stamp_h stamp) {
    apply {
        l_admitted.read(work.count, work.slot);
        if (stamp.port >= STAMP_IN_L) {
            stamp.sequence = work.count + work.frame;
            l_admitted.write(work.slot, stamp.sequence);
            l_queue_tail.read(stamp.cell, work.row);
            stamp.cell = stamp.cell + 1;
            l_queue_tail.write(work.row, stamp.cell);
        } else {
            stamp.sequence = stamp.sequence - work.count;
        }
    }
}

// The second pass, for a packet of L. Reads qos.delay_us. Writes the stamp's mark.
control MarkInL(in qos_t qos, inout work_h work, inout aqm_work_h aqm, inout stamp_h stamp) {
    register<bit<64>>(ROWS) l_mark_sum;

    // `slope` is the native probability for each microsecond of the ramp.
    action set_l_marking(bit<64> coupled, bit<32> spared_bytes, bit<32> ramp_start_us, bit<32> slope) {
        aqm.setValid();
        aqm.probability = coupled;
        aqm.spared_bytes = spared_bytes;
        aqm.sum = (bit<64>)(qos.delay_us |-| ramp_start_us) * (bit<64>)slope;
    }

    table aqm_l_marking {
        key = { work.row : exact @name("row"); }
        actions = { set_l_marking; @defaultonly NoAction; }
        const default_action = NoAction();
        size = ROWS;
    }

    apply {
        stamp.mark = 0;
        if (aqm_l_marking.apply().hit) {
            port_backlog.read(work.port_backlog, work.row);
            if (work.port_backlog[63:32] <= aqm.spared_bytes) {
                aqm.probability = 0;
            }
            // On a slow link one frame takes longer than the whole ramp, so that needs more than one behind it.
            l_queue_tail.read(aqm.l_tail, work.row);
            if (aqm.sum > aqm.probability && aqm.l_tail - stamp.cell > 1) {
                aqm.probability = LESSER(aqm.sum, AQM_CERTAIN);
            }
            l_mark_sum.read(aqm.sum, work.row);
            aqm.sum = aqm.sum + aqm.probability;
            if (aqm.sum >= AQM_CERTAIN) {
                aqm.sum = aqm.sum - AQM_CERTAIN;
                stamp.mark = MARK_ALWAYS;
            }
            l_mark_sum.write(work.row, aqm.sum);
        }
    }
}

// The second pass. Reads work.slot and work.row. Makes the stamp's sequence all that has left the class, by either queue.
control LeaveDualQueue(in qos_t qos, inout work_h work, inout aqm_work_h aqm, inout stamp_h stamp) {
    apply {
        l_departed.read(work.count, work.slot);
        if (stamp.port >= STAMP_IN_L) {
            work.leaving = stamp.sequence - work.count;
            if ((int<64>)work.leaving > 0) {
                l_departed.write(work.slot, stamp.sequence);
            } else {
                work.leaving = 0;  // it has been written off already
            }
            work.cell = work.slot << 2;
            arrivals.read(work.count, work.cell);
            departed.read(work.departed, work.slot);
            work.class_backlog = work.count - work.departed;
            stamp.sequence = work.departed + LESSER(work.leaving, work.class_backlog);
            MarkInL.apply(qos, work, aqm, stamp);
        } else {
            stamp.sequence = stamp.sequence + work.count;
        }
    }
}

#endif
