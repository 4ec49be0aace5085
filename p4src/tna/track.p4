// Joins the tracking of flows to the stamp.
#ifndef P4QOS_TNA_TRACK_P4
#define P4QOS_TNA_TRACK_P4

#include "headers.p4"

#include "../shared/flows/track.p4"

// Comes after Admit, and lets the stamp name the flow.
control Track(inout headers_t hdr, inout metadata_t meta, in PortId_t out_port) {
    apply {
        TrackFlow.apply(hdr.frame.tcp, out_port, hdr.stamp.arrival_us, meta.queue.refused, meta.flow);
        if (MAY_BE_MARKED(meta.flow)) {
            hdr.stamp.mark_if_armed = 1;
            hdr.stamp.cell = meta.flow.cell;
        }
    }
}

// In egress.
control TakeMark(inout stamp_h stamp) {
    step_t unused = { ... };

    apply {
        if (stamp.mark_if_armed == 1 && stamp.mark == 0) {
            UseArming.apply(stamp.cell, stamp.mark, unused);
        }
    }
}

#endif
