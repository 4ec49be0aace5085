// A packet that is dropped at its deadline has used the link. So a class whose packets run late learns a cap,
// which moves those drops in front of the queue. It is in 512ths of a byte, and 0 for none.
#ifndef P4QOS_V1MODEL_LEARNT_CAP_P4
#define P4QOS_V1MODEL_LEARNT_CAP_P4

#include "registers.p4"

// Writes work.queued: what the class holds, or the whole port where that is one FIFO.
control ReadQueued(inout work_h work) {
    apply {
        if (work.is_fifo == 1) {
            port_backlog.read(work.class_backlog, work.row);
        } else {
            work.cell = work.slot << 2;
            arrivals.read(work.count, work.cell);
            departed.read(work.departed, work.slot);
            work.class_backlog = work.count - work.departed;
        }
        work.queued = (work.class_backlog >> 32) << 9;
    }
}

// The first pass. Writes qos.fate.
control CheckLearntCap(inout qos_t qos, inout work_h work) {
    apply {
        fifo_ports.write(work.row, work.is_fifo);
        learnt_cap.read(work.learnt_cap, work.slot);
        if (work.learnt_cap != 0 && qos.fate != DROPPED_BY_OVERFLOW) {
            ReadQueued.apply(work);
            if (work.queued >= work.learnt_cap) {
                qos.fate = DROPPED_BY_CAP;
            }
        }
    }
}

// The second pass. Reads qos.delay_us. A queue full of late packets takes a quarter off the cap, and 128 such
// queues in time win that back. A wait that is far from the deadline shows that the cap is no longer needed.
control LearnCap(in qos_t qos, inout work_h work, in bit<32> deadline_us, in bit<32> frame_bytes) {
    apply {
        learnt_cap.read(work.learnt_cap, work.slot);
        if (qos.delay_us > deadline_us) {
            fifo_ports.read(work.is_fifo, work.row);
            ReadQueued.apply(work);
            work.queued = work.queued + ((bit<64>)frame_bytes << 9);  // with this frame
            if (work.learnt_cap == 0 || work.learnt_cap > work.queued) {
                work.learnt_cap = work.queued;
            }
            work.learnt_cap = (work.learnt_cap |-| ((bit<64>)frame_bytes << 7)) | 1;
            learnt_cap.write(work.slot, work.learnt_cap);
        } else if (work.learnt_cap != 0) {
            work.learnt_cap = qos.delay_us < deadline_us >> 3 ? 0 : work.learnt_cap + (bit<64>)frame_bytes;
            learnt_cap.write(work.slot, work.learnt_cap);
        }
    }
}

#endif
