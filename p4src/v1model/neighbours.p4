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
        meta.work.colour = RED;
        if (frame_bytes <= LONGEST_NEIGHBOUR_FRAME) {
            neighbour_share.execute_meter(meta.work.row, meta.work.colour);
        }
        if (meta.work.colour == GREEN) {
            neighbour_frames.read(meta.work.count, meta.work.row);
            meta.work.count = meta.work.count + meta.work.frame;
            neighbour_frames.write(meta.work.row, meta.work.count);
        } else {
            meta.is_neighbour = 0;
        }
    }
}

#endif
