// The first pass. Reads meta.out_port and the match key. Sends the packet to its port; or, if the port
// is managed, either stamps it and sends it into the port's queue loop or drops it.
#ifndef P4QOS_V1MODEL_ENQUEUE_P4
#define P4QOS_V1MODEL_ENQUEUE_P4

#include "../shared/classify.p4"
#include "../shared/profile.p4"
#include "admit.p4"
#include "aqm/admit.p4"
#include "classify_wide.p4"
#include "flows/flow_count.p4"
#include "flows/watch.p4"
#include "framing.p4"
#include "neighbours.p4"
#include "police.p4"
#include "rewrite.p4"

control Enqueue(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    action manage(row_t row, bit<9> loop_port, bit<8> ruleset, bit<1> counts_flows, bit<1> buffer_in_bytes,
                  bit<1> is_guarded, bit<1> is_fifo, bit<1> is_framed, bit<1> is_metered) {
        std.egress_spec = loop_port;
        meta.qos.row = row;
        meta.qos.ruleset = ruleset;
        meta.qos.key.port = meta.in_port;
        meta.work.row = (bit<32>)row;
        meta.work.buffer_in_bytes = buffer_in_bytes;
        meta.work.is_virtual = 0;
        meta.work.is_guarded = is_guarded;
        meta.work.is_fifo = is_fifo;
        meta.work.is_framed = is_framed;
        meta.work.is_metered = is_metered;
        meta.work.moved = 0;
        meta.work.counts_flows = counts_flows;
        meta.work.charged_bytes = std.packet_length;
        meta.work.frame = std.packet_length ++ 32w1;
        hdr.stamp.setValid();
        hdr.stamp.arrival_us = meta.arrival_us;
        hdr.stamp.mark = 0;
        hdr.stamp.port = (bit<16>)meta.out_port;
        hdr.stamp.ether_type = ETHERTYPE_STAMP;
        hdr.stamp.surcharge = 0;
        hdr.stamp.cell = 0;
    }

    action manage_virtually(row_t row, bit<9> loop_port, bit<8> ruleset, bit<1> counts_flows, bit<1> is_framed,
                            bit<1> is_metered) {
        manage(row, loop_port, ruleset, counts_flows, 1, 0, 0, is_framed, is_metered);
        meta.work.is_virtual = 1;
        meta.qos.pipe = (meta.in_port - 1)[5:4];  // sixteen ports to a pipe, from port 1
    }

    action manage_by_aqm(row_t row, bit<9> loop_port, bit<8> ruleset, bit<1> counts_flows, bit<1> buffer_in_bytes,
                         bit<1> is_framed, bit<1> is_metered) {
        manage(row, loop_port, ruleset, counts_flows, buffer_in_bytes, 0, 1, is_framed, is_metered);
        meta.aqm.setValid();
    }

    action send_directly() {
        std.egress_spec = meta.out_port;
    }

    table managed_port {
        key = { meta.out_port : exact @name("port"); }
        actions = { manage; manage_virtually; manage_by_aqm; @defaultonly send_directly; }
        const default_action = send_directly();
        size = ROWS;
    }

    action stamp_for(in bit<8> queue) {
        hdr.stamp.queue = queue;
        hdr.stamp.slot = (bit<16>)meta.qos.slot | meta.work.moved;
        hdr.stamp.deadline_us = meta.qos.profile.deadline_us;
        hdr.stamp.deadline_allowance = (bit<18>)meta.qos.profile.deadline_allowance;
    }

    apply {
        if (hdr.mpls[0].isValid()) {
            DoubtLabelledIp.apply(hdr, meta, std.packet_length);
        }
        if (managed_port.apply().hit) {
            if (meta.work.is_framed == 1) {
                ChargeFrame.apply(meta.qos, meta.work, hdr.stamp, std.packet_length);
            }
            if (meta.is_neighbour == 1) {
                ProtectNeighbours.apply(meta, std.packet_length);
            }
            if (meta.is_neighbour == 1) {
                hdr.stamp.sequence = 0;
                stamp_for(NEIGHBOUR_QUEUE);
            } else {
                if (meta.qos.ruleset < FIRST_WIDE_RULESET) {
                    Classify.apply(hdr.ipv4, hdr.ipv6, meta.qos);
                } else {
                    ClassifyWide.apply(hdr, meta, std.packet_length);
                }
                if (meta.work.is_metered == 1) {
                    Police.apply(meta.qos, meta.work, meta.ceiling, meta.arrival_us);
                }
                SelectProfile.apply(meta.qos);
                if (meta.qos.fate == ADMITTED) {
                    if (meta.work.counts_flows == 1) {
                        CountFlows.apply(hdr, meta);
                    }
                    if (meta.aqm.isValid()) {
                        AdmitByAqm.apply(meta.qos, meta.work, meta.aqm, meta.ecn, hdr.stamp);
                    } else {
                        Admit.apply(meta.qos, meta.work, meta.guard, meta.ecn, hdr.stamp);
                    }
                }
                stamp_for((bit<8>)meta.qos.profile.queue);
                if (meta.work.is_framed == 1) {
                    CountSurcharge.apply(meta.work, (int<64>)hdr.stamp.surcharge << 32);
                }
                if (meta.qos.fate != ADMITTED) {
                    mark_to_drop(std);
                    if (meta.glue.isValid() && meta.qos.fate == DROPPED_BY_CAP && meta.work.is_virtual == 0) {
                        RefundFlow.apply(meta.flow);
                    }
                }
            }
        }
        if (meta.flow.isValid() && meta.qos.key.is_ip == 1) {
            Watch.apply(hdr, meta);
        }
        if (meta.qos.rewrite_dscp == 1) {
            if (meta.is_doubtful == 0) {
                Rewrite.apply(hdr.ipv4, hdr.ipv6, meta.qos.new_dscp, 0);
            }
        }
    }
}

#endif
