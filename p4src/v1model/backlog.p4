// The real backlog of each port and class, kept as what went into the queue loop less what came out.
#ifndef P4QOS_V1MODEL_BACKLOG_P4
#define P4QOS_V1MODEL_BACKLOG_P4

#include "registers.p4"

// Reads the profile, work.level and qos.candidate. Writes qos.fate.
control CheckBacklog(inout qos_t qos, inout work_h work) {
    apply {
        if (work.level > qos.profile.limit) {
            qos.fate = DROPPED_BY_OVERFLOW;
        } else if (qos.profile.cap_bytes != 0 || qos.candidate == 1 && work.level > qos.profile.gate) {
            work.cell = work.slot << 2;
            arrivals.read(work.count, work.cell);
            departed.read(work.departed, work.slot);
            work.class_backlog = work.count - work.departed;

            if (qos.profile.cap_bytes != 0 && work.class_backlog[63:32] >= qos.profile.cap_bytes) {
                qos.fate = DROPPED_BY_CAP;
            } else if (qos.candidate == 1 && work.level > qos.profile.gate) {
                work.class_level = work.buffer_in_bytes == 1 ? work.class_backlog[63:32] : work.class_backlog[31:0];
                if (work.class_level >= qos.profile.reserve) {
                    qos.fate = DROPPED_BY_WEIGHT;
                }
            }
        }
    }
}

// A class is a FIFO, so everything up to `sequence` has left the queue, one way or another. Packets that
// the host lost in the loop are thus written off by the next one to come through.
control LeaveBacklog(inout work_h work, in tally_t sequence) {
    apply {
        work.row = ROW_OF(work.slot);
        departed.read(work.departed, work.slot);
        port_backlog.read(work.port_backlog, work.row);
        work.leaving = sequence - work.departed;
        if (work.leaving <= work.port_backlog) {  // otherwise it has been written off already
            work.port_backlog = work.port_backlog - work.leaving;
            departed.write(work.slot, sequence);
            port_backlog.write(work.row, work.port_backlog);
        }
    }
}

#endif
