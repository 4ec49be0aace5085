// The second pass. Reads the stamp. Measures the wait, drops what is past its deadline, sets CE where
// the stamp asks for it, and sends the frame on without the stamp.
#ifndef P4QOS_V1MODEL_DEQUEUE_P4
#define P4QOS_V1MODEL_DEQUEUE_P4

#include "aqm/leave.p4"
#include "backlog.p4"
#include "flows/track.p4"
#include "flush.p4"
#include "framing.p4"
#include "guard.p4"
#include "learnt_cap.p4"
#include "measure.p4"
#include "rewrite.p4"

#include "../shared/deadline.p4"

control Dequeue(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        std.egress_spec = (bit<9>)hdr.stamp.port;
        if (hdr.stamp.queue != NEIGHBOUR_QUEUE) {
            meta.work.slot = (bit<32>)hdr.stamp.slot & (SLOTS - 1);
            meta.qos.delay_us = (bit<32>)(std.ingress_global_timestamp - hdr.stamp.arrival_us);
            meta.work.charged_bytes = std.packet_length - STAMP_BYTES + (bit<32>)(int<32>)hdr.stamp.surcharge;
            meta.qos.fate = SENT;
            if (hdr.stamp.port >= STAMP_IN_CODEL) {
                LeaveAqm.apply(meta.qos, meta.work, meta.aqm, hdr.stamp);
            }
            LeaveBacklog.apply(meta.work, hdr.stamp.sequence);
            if (hdr.stamp.deadline_us != 0) {
                CheckDeadline.apply(meta.qos, (slot_t)meta.work.slot, hdr.stamp.deadline_us,
                                    (bit<32>)hdr.stamp.deadline_allowance, meta.work.step);
                LearnCap.apply(meta.qos, meta.work, hdr.stamp.deadline_us, meta.work.charged_bytes);
                CheckFlush.apply(meta.qos, meta.work, hdr.stamp.sequence);
            }
            ServeFloor.apply(meta.qos, meta.work, std.ingress_global_timestamp, meta.work.charged_bytes);

            if (meta.qos.fate == DROPPED_BY_DEADLINE) {
                mark_to_drop(std);
            } else {
                RecordDelay.apply(meta.qos, meta.work);
                if (hdr.stamp.surcharge != 0) {
                    CountSurcharge.apply(meta.work, (int<64>)hdr.stamp.surcharge);
                }
                if (hdr.stamp.mark != 0) {
                    if (hdr.stamp.mark == MARK_IF_ARMED) {
                        TakeMark.apply(hdr.stamp, meta.work);
                    }
                    if (hdr.stamp.mark == MARK_ALWAYS) {
                        meta.qos.fate = MARKED;
                        Rewrite.apply(hdr.ipv4, hdr.ipv6, meta.qos.key.dscp, ECN_CE);
                    }
                }
            }

            meta.work.cell = meta.work.slot << 2 | (bit<32>)meta.qos.fate;
            departures.read(meta.work.count, meta.work.cell);
            meta.work.count = meta.work.count + (meta.work.charged_bytes ++ 32w1);
            departures.write(meta.work.cell, meta.work.count);
        }
        hdr.stamp.setInvalid();
    }
}

#endif
