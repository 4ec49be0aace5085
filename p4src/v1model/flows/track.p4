// Joins the tracking of flows to the stamp.
#ifndef P4QOS_V1MODEL_TRACK_P4
#define P4QOS_V1MODEL_TRACK_P4

#include "../registers.p4"

#include "../../shared/flows/track.p4"

// Comes after Admit, and lets the stamp name the flow.
control Track(inout headers_t hdr, inout metadata_t meta) {
    apply {
        if (meta.qos.fate != ADMITTED) {
            meta.glue.refused = 1;
        }
        meta.flow.ecn = meta.ecn;  // which is cleared for a frame that must not be marked
        TrackFlow.apply(hdr.tcp, meta.out_port, meta.arrival_us[31:0], meta.glue.refused, meta.flow);
        if (MAY_BE_MARKED(meta.flow) && hdr.stamp.mark == 0) {
            hdr.stamp.mark = MARK_IF_ARMED;
            hdr.stamp.cell = (bit<16>)meta.flow.cell;
        }
    }
}

// The second pass. Turns MARK_IF_ARMED into MARK_ALWAYS or into no mark.
control TakeMark(inout stamp_h stamp, inout work_h work) {
    apply {
        UseArming.apply(stamp.cell[10:0], work.granted, work.step);
        stamp.mark = (bit<8>)work.granted;
    }
}

#endif
