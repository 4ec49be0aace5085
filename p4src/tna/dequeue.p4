// The egress half. Reads the stamp. Measures the wait, drops what is past its deadline, sets the DSCP
// and CE where the stamp asks for it, and takes the stamp off.
#ifndef P4QOS_TNA_DEQUEUE_P4
#define P4QOS_TNA_DEQUEUE_P4

#include "rewrite.p4"

#include "../shared/deadline.p4"
#include "../shared/delay_bin.p4"

// One read gives both, so a mean is right however far apart the driver's reads are. Each wraps at 2^32.
struct delays_t {
    bit<32> sum_us;
    bit<32> packets;
}

// Reads qos.delay_us, and adds it to the class's sum, maximum and histogram.
control RecordDelay(inout qos_t qos, in slot_t slot) {
    Register<delays_t, slot_t>(SLOTS) delays;
    RegisterAction<delays_t, slot_t, bit<32>>(delays) add = {
        void apply(inout delays_t total) {
            total.sum_us = total.sum_us + qos.delay_us;
            total.packets = total.packets + 1;
        }
    };

    Register<bit<32>, slot_t>(SLOTS) delay_max_us;  // since the driver last cleared it
    RegisterAction<bit<32>, slot_t, bit<32>>(delay_max_us) raise = {
        void apply(inout bit<32> longest) {
            longest = max(longest, qos.delay_us);
        }
    };

    Counter<bit<64>, bit<13>>(SLOTS * 16, CounterType_t.PACKETS) delay_histogram;  // by slot and bin
    Hash<bit<13>>(HashAlgorithm_t.IDENTITY) join;

    apply {
        add.execute(slot);
        raise.execute(slot);
        BinDelay.apply(qos);
        delay_histogram.count(join.get({ slot, qos.delay_bin }));
    }
}

control Dequeue(inout headers_t hdr, inout metadata_t meta,
                in egress_intrinsic_metadata_from_parser_t from_parser,
                inout egress_intrinsic_metadata_for_deparser_t for_deparser) {
    bit<32> now_us;
    Hash<bit<32>>(HashAlgorithm_t.IDENTITY) cut_time;
    Hash<bit<11>>(HashAlgorithm_t.IDENTITY) join;

    Counter<bit<64>, bit<11>>(SLOTS * 4, CounterType_t.PACKETS_AND_BYTES) departures;  // by slot and fate

    apply {
        now_us = cut_time.get({ from_parser.global_tstamp[41:10] });
        Rewrite.apply(hdr.frame, hdr.stamp, meta.change);
        if (hdr.stamp.managed == 1) {
            if (hdr.stamp.mark == 1) {
                meta.qos.fate = MARKED;
            } else {
                meta.qos.fate = SENT;
            }
            meta.qos.delay_us = now_us - hdr.stamp.arrival_us;
            if (hdr.stamp.deadline_us != 0) {
                CheckDeadline.apply(
                    meta.qos, hdr.stamp.slot, hdr.stamp.deadline_us, hdr.stamp.deadline_allowance, meta.step);
            }
            if (meta.qos.fate == DROPPED_BY_DEADLINE) {
                for_deparser.drop_ctl = 1;
            } else {
                RecordDelay.apply(meta.qos, hdr.stamp.slot);
            }
            departures.count(join.get({ hdr.stamp.slot, meta.qos.fate }), sizeInBytes(hdr.stamp) + FCS_BYTES);
        }
        hdr.stamp.setInvalid();
    }
}

#endif
