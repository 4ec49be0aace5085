// Rate-Delay's flush. No target can take a packet out of a queue, so those that waited at the flush are dropped as
// they leave it, and count as dropped by the deadline.
#ifndef P4QOS_V1MODEL_FLUSH_P4
#define P4QOS_V1MODEL_FLUSH_P4

#include "registers.p4"

// The second pass. Reads work.slot and the packet's sequence. Writes qos.fate.
control CheckFlush(inout qos_t qos, inout work_h work, in tally_t sequence) {
    register<bit<32>>(SLOTS) flush_serial;  // of the last one begun
    register<bit<32>>(SLOTS) flush_left;    // the packets that it has yet to drop

    // Each new serial number is a flush.
    action set_flush(bit<32> serial) {
        work.step.word = serial;
    }

    table flushing {
        key = { work.slot : exact @name("slot"); }
        actions = { set_flush; @defaultonly NoAction; }
        const default_action = NoAction();
        size = SLOTS;
    }

    apply {
        if (flushing.apply().hit) {
            flush_serial.read(work.step.second_word, work.slot);
            flush_left.read(work.balance, work.slot);
            if (work.step.word != work.step.second_word) {
                flush_serial.write(work.slot, work.step.word);
                work.cell = work.slot << 2;
                arrivals.read(work.count, work.cell);
                work.balance = work.count[31:0] - sequence[31:0] + 1;
            }
            if (work.balance != 0) {
                qos.fate = DROPPED_BY_DEADLINE;
                work.balance = work.balance - 1;
                flush_left.write(work.slot, work.balance);
            }
        }
    }
}

#endif
