// An answer to lab 3, which also includes the controls that follow flows.
#include <shared/delay_bin.p4>
#include <v1model/filter.p4>
#include <v1model/flow_count.p4>
#include <v1model/flow_work.p4>
#include <v1model/registers.p4>
#include <v1model/track.p4>
#include <v1model/watch.p4>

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
        delay_sum_us.read(work.count, work.slot);
        work.count = work.count + (bit<64>)qos.delay_us;
        delay_sum_us.write(work.slot, work.count);

        delay_max_us.read(work.level, work.slot);
        if (qos.delay_us > work.level) {
            delay_max_us.write(work.slot, qos.delay_us);
        }

        BinDelay.apply(qos);
        work.cell = work.slot << 4 | (bit<32>)qos.delay_bin;
        delay_histogram.read(work.balance, work.cell);
        work.balance = work.balance + 1;
        delay_histogram.write(work.cell, work.balance);
    }
}
