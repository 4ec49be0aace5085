// Carries out admission.
#ifndef P4QOS_TNA_ADMIT_P4
#define P4QOS_TNA_ADMIT_P4

#include "headers.p4"

#include "../shared/admit.p4"

// Reads what SelectQueue wrote. Drops the packet, or lets the stamp mark it in place of that, and counts it.
control Admit(inout headers_t hdr, inout metadata_t meta,
              inout ingress_intrinsic_metadata_for_deparser_t for_deparser) {
    Counter<bit<64>, slot_t>(SLOTS, CounterType_t.PACKETS_AND_BYTES) admitted;
    Counter<bit<64>, bit<11>>(SLOTS * 4, CounterType_t.PACKETS_AND_BYTES) dropped;  // by slot and fate
    Hash<bit<11>>(HashAlgorithm_t.IDENTITY) join;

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
            (1, ADMITTED, _, _, _, _, _) : admit(0);
            (1, _, _, true, ECN_NOT_ECT, _, _) : NoAction();
            (1, _, _, _, _, true, ECN_NOT_ECT) : NoAction();
            (1, DROPPED_BY_WEIGHT, 1, true, _, _, _) : admit(1);
            (1, DROPPED_BY_WEIGHT, 1, _, _, true, _) : admit(1);
        }
        const default_action = NoAction();
    }

    apply {
        Decide.apply(meta.qos, meta.queue, meta.step);
        switch (carry_out.apply().action_run) {
            NoAction: { drop(); }
        }
    }
}

#endif
