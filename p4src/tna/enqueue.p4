// The ingress half. Reads the frame, qos.key and the port that forwarding chose. Writes the stamp, and
// for a managed port either selects the queue or drops the packet.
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

control Enqueue(inout headers_t hdr, inout metadata_t meta, in PortId_t out_port,
                in ingress_intrinsic_metadata_from_parser_t from_parser,
                inout ingress_intrinsic_metadata_for_deparser_t for_deparser,
                inout ingress_intrinsic_metadata_for_tm_t for_tm) {
    bit<32> now_us;
    Hash<bit<32>>(HashAlgorithm_t.IDENTITY) cut_time;  // an ALU cannot take bits from two containers
    Hash<bit<11>>(HashAlgorithm_t.IDENTITY) join;

    Counter<bit<64>, bit<1>>(1, CounterType_t.PACKETS) malformed;
    Counter<bit<64>, slot_t>(SLOTS, CounterType_t.PACKETS_AND_BYTES) admitted;
    Counter<bit<64>, bit<11>>(SLOTS * 4, CounterType_t.PACKETS_AND_BYTES) dropped;  // by slot and fate

    action manage(row_t row, bit<8> ruleset) {
        meta.qos.row = row;
        meta.qos.ruleset = ruleset;
    }

    table managed_port {
        key = { out_port : exact @name("port"); }
        actions = { manage; @defaultonly NoAction; }
        const default_action = NoAction();
        size = ROWS;
    }

    action stamp() {
        hdr.stamp.managed = 1;
        hdr.stamp.arrival_us = now_us;
        hdr.stamp.slot = meta.qos.slot;
        hdr.stamp.deadline_us = meta.qos.profile.deadline_us;
        hdr.stamp.deadline_allowance = meta.qos.profile.deadline_allowance;
        for_tm.qid = (QueueId_t)meta.qos.profile.queue;
    }

    action drop() {
        dropped.count(join.get({ meta.qos.slot, meta.qos.fate }), FCS_BYTES);
        for_deparser.drop_ctl = 1;
    }

    action admit(bit<1> mark) {
        admitted.count(meta.qos.slot, FCS_BYTES);
        hdr.stamp.mark = mark;
    }

    table carry_out {
        key = {
            meta.queue.refused : ternary;
            meta.qos.fate : ternary;
            meta.qos.profile.mark_ecn : ternary;
            hdr.frame.ipv4.isValid() : ternary;
            hdr.frame.ipv4.ecn : ternary;
            hdr.frame.ipv6.isValid() : ternary;
            hdr.frame.ipv6.ecn : ternary;
        }
        actions = { admit; NoAction; }
        const entries = {
            (0, _, _, _, _, _, _) : admit(0);
            (1, _, _, true, ECN_NOT_ECT, _, _) : NoAction();
            (1, _, _, _, _, true, ECN_NOT_ECT) : NoAction();
            (1, DROPPED_BY_WEIGHT, 1, true, _, _, _) : admit(1);
            (1, DROPPED_BY_WEIGHT, 1, _, _, true, _) : admit(1);
        }
        const default_action = NoAction();
    }

    apply {
        hdr.stamp.setValid();
        hdr.stamp.managed = 0;
        hdr.stamp.mark = 0;
        now_us = cut_time.get({ from_parser.global_tstamp[41:10] });

        if (from_parser.parser_err != PARSER_ERROR_OK) {
            malformed.count(0);
            for_deparser.drop_ctl = 1;
        } else if (managed_port.apply().hit) {
            EstimateSize.apply(hdr.frame, meta.queue.size);  // any earlier, and the branch would wait for it
            Classify.apply(hdr.frame.ipv4, hdr.frame.ipv6, meta.qos);
            SelectPace.apply(meta.qos, meta.queue);
            SelectProfile.apply(meta.qos);
            FollowClock.apply(now_us, meta.qos.row, meta.queue);
            stamp();
#ifdef P4QOS_TNA_FLOW_COUNT_P4
            CountFlows.apply(hdr.frame, now_us, meta.queue.size, meta.qos);
#endif
            Admit.apply(meta.qos, meta.queue);
            switch (carry_out.apply().action_run) {
                NoAction: { drop(); }
            }
        }
        hdr.stamp.rewrite_dscp = meta.qos.rewrite_dscp;
        hdr.stamp.new_dscp = meta.qos.new_dscp;
    }
}

#endif
