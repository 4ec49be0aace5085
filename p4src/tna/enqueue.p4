// The ingress half. Reads the frame, qos.key and the port that forwarding chose. Writes the stamp, and
// for a managed port either selects the queue or drops the packet.
//
// A profile applies the steps of Enqueue itself, with its own between them. Tofino 1 places all of
// an `if` before it goes on, so steps run side by side only while no branch in them spans stages.
#ifndef P4QOS_TNA_ENQUEUE_P4
#define P4QOS_TNA_ENQUEUE_P4

#ifndef RULES
#define RULES 512
#endif

#include "../shared/classify.p4"
#include "../shared/profile.p4"
#include "admit.p4"
#include "clock.p4"
#include "size.p4"

// Writes the time, and a stamp that asks nothing of egress.
control OpenStamp(out stamp_h stamp, in ingress_intrinsic_metadata_from_parser_t from_parser) {
    Hash<bit<32>>(HashAlgorithm_t.IDENTITY) cut_time;  // an ALU cannot take bits from two containers

    apply {
        stamp.setValid();
        stamp.managed = 0;
        stamp.mark = 0;
        stamp.mark_if_armed = 0;
        stamp.new_dscp = 0;
        stamp.arrival_us = cut_time.get({ from_parser.global_tstamp[41:10] });
    }
}

// Reads the output port. Drops a malformed frame, or writes meta.is_managed, qos.row and qos.ruleset.
control FindPort(inout stamp_h stamp, inout metadata_t meta, in PortId_t out_port,
                 in ingress_intrinsic_metadata_from_parser_t from_parser,
                 inout ingress_intrinsic_metadata_for_deparser_t for_deparser) {
    Counter<bit<64>, bit<1>>(1, CounterType_t.PACKETS) malformed;

    action manage(row_t row, bit<8> ruleset) {
        meta.is_managed = 1;
        meta.qos.row = row;
        meta.qos.ruleset = ruleset;
    }

    table managed_port {
        key = { out_port : exact @name("port"); }
        actions = { manage; @defaultonly NoAction; }
        const default_action = NoAction();
        size = ROWS;
    }

    apply {
        if (from_parser.parser_err != PARSER_ERROR_OK) {
            malformed.count(0);
            for_deparser.drop_ctl = 1;
        } else {
            managed_port.apply();
        }
        stamp.rewrite_dscp = meta.qos.rewrite_dscp;
    }
}

// Reads the frame and the port's row. Writes the class, its profile and its queue, and what Admit needs.
control SelectQueue(inout headers_t hdr, inout metadata_t meta,
                    inout ingress_intrinsic_metadata_for_tm_t for_tm) {
    action tell_egress() {
        hdr.stamp.managed = 1;
        hdr.stamp.slot = meta.qos.slot;
        hdr.stamp.deadline_us = meta.qos.profile.deadline_us;
        hdr.stamp.deadline_allowance = meta.qos.profile.deadline_allowance;
        hdr.stamp.rewrite_dscp = meta.qos.rewrite_dscp;
        hdr.stamp.new_dscp = meta.qos.new_dscp;
        for_tm.qid = (QueueId_t)meta.qos.profile.queue;
    }

    apply {
        EstimateSize.apply(hdr.frame, meta.queue.size);
        Classify.apply(hdr.frame.ipv4, hdr.frame.ipv6, meta.qos);
        SelectPace.apply(meta.qos, meta.queue);
        SelectProfile.apply(meta.qos);
        PickCandidate.apply(meta.qos, meta.step);
        FollowClock.apply(hdr.stamp.arrival_us, meta.qos, meta.queue, meta.step);
        tell_egress();
    }
}

control Enqueue(inout headers_t hdr, inout metadata_t meta, in PortId_t out_port,
                in ingress_intrinsic_metadata_from_parser_t from_parser,
                inout ingress_intrinsic_metadata_for_deparser_t for_deparser,
                inout ingress_intrinsic_metadata_for_tm_t for_tm) {
    apply {
        OpenStamp.apply(hdr.stamp, from_parser);
        FindPort.apply(hdr.stamp, meta, out_port, from_parser, for_deparser);
        if (meta.is_managed == 1) {
            SelectQueue.apply(hdr, meta, for_tm);
            Admit.apply(hdr, meta, for_deparser);
        }
    }
}

#endif
