// Reads meta.is_neighbour and the frame's length. Clears meta.is_neighbour unless the frame may use the
// protected queue, so that hosts find each other on a saturated link. The queue takes only short frames,
// and only a small share of the link; the rest wait in their class.
#ifndef P4QOS_V1MODEL_NEIGHBOURS_P4
#define P4QOS_V1MODEL_NEIGHBOURS_P4

#include "registers.p4"

const bit<32> LONGEST_NEIGHBOUR_FRAME = 160;
const bit<2> GREEN = 0;
const bit<2> RED = 2;

control ProtectNeighbours(inout metadata_t meta, in bit<32> frame_bytes) {
    meter(ROWS, MeterType.bytes) neighbour_share;

    apply {
        bit<2> colour = RED;
        if (frame_bytes <= LONGEST_NEIGHBOUR_FRAME) {
            neighbour_share.execute_meter((bit<32>)meta.qos.row, colour);
        }
        if (colour == GREEN) {
            tally_t frames;
            neighbour_frames.read(frames, (bit<32>)meta.qos.row);
            neighbour_frames.write((bit<32>)meta.qos.row, frames + meta.frame);
        } else {
            meta.is_neighbour = 0;
        }
    }
}

#endif
