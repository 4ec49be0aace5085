// Decides whether a packet joins its queue, and carries that out.
//
// Each pipe has its own copy of this state, which sees only the packets that came in by that pipe.
#ifndef P4QOS_TNA_ADMIT_P4
#define P4QOS_TNA_ADMIT_P4

#include "../shared/allowance.p4"
#include "../shared/spread.p4"
#include "../shared/virtual_queue.p4"
#include "headers.p4"

// Reads the profile. Writes qos.candidate.
control PickCandidate(inout qos_t qos) {
    Register<bit<32>, slot_t>(SLOTS) drop_account;
    RegisterAction<bit<32>, slot_t, bit<1>>(drop_account) pick = {
        void apply(inout bit<32> account, out bit<1> candidate) {
            spread(account, qos.profile.drop_odds, qos.profile.patience, candidate);
        }
    };

    apply {
        if (qos.profile.drop_odds != 0) {
            qos.candidate = pick.execute(qos.slot);
        }
    }
}

// Reads the profile, the pace and the frame's size. Writes queue.refused, and in qos.fate the reason.
control Decide(inout qos_t qos, inout virtual_queue_t queue) {
    Meter<slot_t>(SLOTS, MeterType_t.BYTES) class_cap;
    Meter<slot_t>(SLOTS, MeterType_t.BYTES) class_reserve;

    // A counter would do, but one read of a register gives each pipe's value.
    Register<bit<32>, slot_t>(SLOTS) offered_bytes;
    RegisterAction<bit<32>, slot_t, bit<32>>(offered_bytes) offer = {
        void apply(inout bit<32> total) {
            total = total + queue.size;
        }
    };

    Register<bit<32>, slot_t>(SLOTS) loss_credit;
    RegisterAction<bit<32>, slot_t, bit<1>>(loss_credit) spend = {
        void apply(inout bit<32> credit, out bit<1> granted) {
            earn_or_spend(credit, qos.profile.allowance, true, granted);
        }
    };
    RegisterAction<bit<32>, slot_t, bit<1>>(loss_credit) earn = {
        void apply(inout bit<32> credit, out bit<1> granted) {
            earn_or_spend(credit, qos.profile.allowance, false, granted);
        }
    };

    Register<int<32>, row_t>(ROWS) virtual_backlog;
    RegisterAction<int<32>, row_t, bit<1>>(virtual_backlog) enter = {
        void apply(inout int<32> level, out bit<1> refused) {
            fill(level, queue.change, queue.threshold, refused);
        }
    };

    apply {
        offer.execute(qos.slot);
        queue.cap_colour = class_cap.execute(index = qos.slot, adjust_byte_count = FCS_BYTES);
        queue.reserve_colour = class_reserve.execute(index = qos.slot, adjust_byte_count = FCS_BYTES);

        if (WANTS_DROP(qos, queue)) {
            if (qos.profile.allowance == 0) {
                queue.granted = 1;
            } else {
                queue.granted = spend.execute(qos.slot);
            }
        } else {
            earn.execute(qos.slot);
        }

        PrepareAdmission.apply(qos, queue);
        queue.refused = enter.execute(qos.row);
    }
}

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
        Decide.apply(meta.qos, meta.queue);
        switch (carry_out.apply().action_run) {
            NoAction: { drop(); }
        }
    }
}

#endif
