// The real backlog of each port and class, kept as what went into the queue loop less what came out.
#ifndef P4QOS_V1MODEL_BACKLOG_P4
#define P4QOS_V1MODEL_BACKLOG_P4

#include "registers.p4"

// Reads the profile and qos.candidate. Writes qos.fate.
control CheckBacklog(inout qos_t qos, in tally_t frame, in bit<1> buffer_in_bytes) {
    apply {
        tally_t port;
        port_backlog.read(port, (bit<32>)qos.row);
        port = port + frame;
        bit<32> port_level = port[31:0];
        if (buffer_in_bytes == 1) {
            port_level = port[63:32];
        }
        bool picked = qos.candidate == 1 && port_level > qos.profile.gate;

        if (port_level > qos.profile.limit) {
            qos.fate = DROPPED_BY_OVERFLOW;
        } else if (picked || qos.profile.cap_bytes != 0) {
            tally_t own;
            tally_t gone;
            arrivals.read(own, (bit<32>)(qos.slot ++ ADMITTED));
            departed.read(gone, (bit<32>)qos.slot);
            own = own - gone;
            bit<32> own_level = own[31:0];
            if (buffer_in_bytes == 1) {
                own_level = own[63:32];
            }

            if (qos.profile.cap_bytes != 0 && own[63:32] >= qos.profile.cap_bytes) {
                qos.fate = DROPPED_BY_CAP;
            } else if (picked && own_level >= qos.profile.reserve) {
                qos.fate = DROPPED_BY_WEIGHT;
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
