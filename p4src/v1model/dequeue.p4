// The second pass. Reads the stamp. Measures the wait, drops what is past its deadline, sets CE where
// the stamp asks for it, and sends the frame on without the stamp.
#ifndef P4QOS_V1MODEL_DEQUEUE_P4
#define P4QOS_V1MODEL_DEQUEUE_P4

#include "../shared/allowance.p4"
#include "../shared/delay_bin.p4"
#include "backlog.p4"
#include "rewrite.p4"

// Reads qos.delay_us. Writes qos.fate. The packet has used the link by now, so this is only a backstop.
control CheckDeadline(inout qos_t qos, in stamp_h stamp) {
    apply {
        bool late = qos.delay_us > stamp.deadline_us;
        bit<1> granted = 1;
        if (stamp.deadline_allowance != 0) {
            bit<32> credit;
            deadline_credit.read(credit, (bit<32>)qos.slot);
            earn_or_spend(credit, stamp.deadline_allowance, late, granted);
            deadline_credit.write((bit<32>)qos.slot, credit);
        }
        if (late && granted == 1) {
            qos.fate = DROPPED_BY_DEADLINE;
        }
    }
}

// Reads qos.delay_us, and adds it to the class's sum, maximum and histogram.
control RecordDelay(inout qos_t qos) {
    apply {
        bit<64> sum;
        delay_sum_us.read(sum, (bit<32>)qos.slot);
        delay_sum_us.write((bit<32>)qos.slot, sum + (bit<64>)qos.delay_us);

        bit<64> longest;
        delay_max_us.read(longest, (bit<32>)qos.slot);
        if ((bit<64>)qos.delay_us > longest) {
            delay_max_us.write((bit<32>)qos.slot, (bit<64>)qos.delay_us);
        }

        bit<32> packets;
        BinDelay.apply(qos);
        delay_histogram.read(packets, (bit<32>)(qos.slot ++ qos.delay_bin));
        delay_histogram.write((bit<32>)(qos.slot ++ qos.delay_bin), packets + 1);
    }
}

control Dequeue(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        std.egress_spec = (bit<9>)hdr.stamp.port;
        if (hdr.stamp.queue != NEIGHBOUR_QUEUE) {
            meta.qos.slot = (slot_t)hdr.stamp.slot;
            meta.qos.delay_us = (bit<32>)(std.ingress_global_timestamp - hdr.stamp.arrival_us);
            LeaveBacklog.apply(meta.qos.slot, hdr.stamp.sequence);
            if (hdr.stamp.deadline_us != 0) {
                CheckDeadline.apply(meta.qos, hdr.stamp);
            }

            if (meta.qos.fate == DROPPED_BY_DEADLINE) {
                mark_to_drop(std);
            } else {
                RecordDelay.apply(meta.qos);
                if (hdr.stamp.mark == 1) {
                    meta.qos.fate = MARKED;
                    Rewrite.apply(hdr.ipv4, hdr.ipv6, meta.qos.key.dscp, ECN_CE);
                }
            }

            tally_t count;
            departures.read(count, (bit<32>)(meta.qos.slot ++ meta.qos.fate));
            departures.write((bit<32>)(meta.qos.slot ++ meta.qos.fate),
                             count + ((std.packet_length - STAMP_BYTES) ++ 32w1));
        }
        hdr.stamp.setInvalid();
    }
}

#endif
