// The real backlog of each port and class, kept as what went into the queue loop less what came out.
#ifndef P4QOS_V1MODEL_BACKLOG_P4
#define P4QOS_V1MODEL_BACKLOG_P4

#include "registers.p4"

// Reads the profile and qos.candidate. Writes qos.fate.
control CheckBacklog(inout qos_t qos, in tally_t frame, in bit<1> buffer_in_bytes) {
    apply {
        tally_t backlog;
        port_backlog.read(backlog, (bit<32>)qos.row);
        backlog = backlog + frame;
        bit<32> level = backlog[31:0];
        if (buffer_in_bytes == 1) {
            level = backlog[63:32];
        }

        if (level > qos.profile.limit) {
            qos.fate = DROPPED_BY_OVERFLOW;
        } else if (qos.candidate == 1 && level > qos.profile.gate) {
            qos.fate = DROPPED_BY_WEIGHT;
        } else if (qos.profile.cap_bytes != 0) {
            tally_t admitted;
            tally_t gone;
            arrivals.read(admitted, (bit<32>)(qos.slot ++ ADMITTED));
            departed.read(gone, (bit<32>)qos.slot);
            if ((admitted - gone)[63:32] >= qos.profile.cap_bytes) {
                qos.fate = DROPPED_BY_CAP;
            }
        }
    }
}

action enter_backlog(in row_t row, in tally_t frame) {
    tally_t backlog;
    port_backlog.read(backlog, (bit<32>)row);
    port_backlog.write((bit<32>)row, backlog + frame);
}

// A class is a FIFO, so everything up to `sequence` has left the queue, one way or another. Packets that
// the host lost in the loop are thus written off by the next one to come through.
control LeaveBacklog(in slot_t slot, in tally_t sequence) {
    apply {
        tally_t gone;
        tally_t backlog;
        departed.read(gone, (bit<32>)slot);
        port_backlog.read(backlog, (bit<32>)slot[8:3]);
        tally_t leaving = sequence - gone;
        if (leaving <= backlog) {  // otherwise it has been written off already
            departed.write((bit<32>)slot, sequence);
            port_backlog.write((bit<32>)slot[8:3], backlog - leaving);
        }
    }
}

#endif
