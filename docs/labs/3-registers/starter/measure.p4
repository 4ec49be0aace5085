// Takes the place of p4src/v1model/measure.p4.
#include <shared/delay_bin.p4>
#include <v1model/registers.p4>

// The first pass calls this for every packet of a class, with qos.fate decided.
control CountArrival(inout qos_t qos, inout work_h work, inout stamp_h stamp) {
    apply {
        // Step 3: a packet that is dropped leaves no trace.
        if (qos.fate == ADMITTED) {
            work.cell = work.slot << 2;
            arrivals.read(work.count, work.cell);
            stamp.sequence = work.count + work.frame;
            arrivals.write(work.cell, stamp.sequence);
        }
    }
}

// The second pass calls this for every packet that is sent, with its wait in qos.delay_us.
control RecordDelay(inout qos_t qos, inout work_h work) {
    apply {
        // Step 5: keep delay_sum_us and delay_max_us. The histogram shows how a register is updated.

        BinDelay.apply(qos);
        work.bin_cell = work.slot << 4 | (bit<32>)qos.delay_bin;
        delay_histogram.read(work.bin_count, work.bin_cell);
        work.bin_count = work.bin_count + 1;
        delay_histogram.write(work.bin_cell, work.bin_count);
    }
}
