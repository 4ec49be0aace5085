// What the controller learns of loss and delay. Both controls read work.slot.
#ifndef P4QOS_V1MODEL_MEASURE_P4
#define P4QOS_V1MODEL_MEASURE_P4

#include "../shared/delay_bin.p4"
#include "registers.p4"

// Reads qos.fate, and counts the packet under it. The count so far is the packet's sequence.
control CountArrival(inout qos_t qos, inout work_h work, inout stamp_h stamp) {
    apply {
        work.cell = work.slot << 2 | (bit<32>)qos.fate;
        arrivals.read(work.count, work.cell);
        stamp.sequence = work.count + work.frame;
        arrivals.write(work.cell, stamp.sequence);
    }
}

// Reads qos.delay_us, and adds it to the class's sum, maximum and histogram.
control RecordDelay(inout qos_t qos, inout work_h work) {
    apply {
        delay_sum_us.read(work.delay_sum_us, work.slot);
        work.delay_sum_us = work.delay_sum_us + (bit<64>)qos.delay_us;
        delay_sum_us.write(work.slot, work.delay_sum_us);

        delay_max_us.read(work.delay_max_us, work.slot);
        if (qos.delay_us > work.delay_max_us) {
            delay_max_us.write(work.slot, qos.delay_us);
        }

        BinDelay.apply(qos);
        work.bin_cell = work.slot << 4 | (bit<32>)qos.delay_bin;
        delay_histogram.read(work.bin_count, work.bin_cell);
        work.bin_count = work.bin_count + 1;
        delay_histogram.write(work.bin_cell, work.bin_count);
    }
}

#endif
