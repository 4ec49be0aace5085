// A link may charge a frame more than its length: an overhead, a least size and whole cells. The first pass
// works that out once, and every tally, backlog, cap and clock counts the result.
#ifndef P4QOS_V1MODEL_FRAMING_P4
#define P4QOS_V1MODEL_FRAMING_P4

#include "registers.p4"

// Reads qos.row and the frame's length. Writes work.charged_bytes, work.frame and the stamp's surcharge.
control ChargeFrame(in qos_t qos, inout work_h work, inout stamp_h stamp, in bit<32> frame_bytes) {
    // The size is the larger of `shortest` and the length, plus `overhead`, which wraps if it is negative.
    // It is charged `own` for each byte, and `extra` for each cell that it starts.
    // `per_cell` is the reciprocal of a cell's payload, rounded down to 32 binary places.
    action charge(bit<32> shortest, bit<32> overhead, bit<32> own, bit<32> extra, bit<32> per_cell) {
        work.charged_bytes = shortest + (frame_bytes |-| shortest) + overhead;
        work.count = (bit<64>)work.charged_bytes * (bit<64>)per_cell + 0xffffffff;
        work.charged_bytes = work.charged_bytes * own + work.count[63:32] * extra;
        work.frame = work.charged_bytes ++ 32w1;
        stamp.surcharge = (int<14>)(bit<14>)(work.charged_bytes - frame_bytes);
    }

    table framing {
        key = { qos.row : exact @name("row"); }
        actions = { charge; @defaultonly NoAction; }
        const default_action = NoAction();
        size = ROWS;
    }

    apply {
        framing.apply();
    }
}

// Reads work.slot. Adds a surcharge to its class's sums, so that the controller can tell the frames' own
// bytes. That of offered frames is in the upper half and that of sent ones in the lower; both are signed.
control CountSurcharge(inout work_h work, in int<64> amount) {
    apply {
        surcharges.read(work.step.long_word, work.slot);
        work.step.long_word = work.step.long_word + (bit<64>)amount;
        surcharges.write(work.slot, work.step.long_word);
    }
}

#endif
