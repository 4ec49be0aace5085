// Reads the profile and the backlog. Writes qos.fate, counts it, and gives the packet's sequence.
#ifndef P4QOS_V1MODEL_ADMIT_P4
#define P4QOS_V1MODEL_ADMIT_P4

#include "../shared/allowance.p4"
#include "../shared/spread.p4"
#include "backlog.p4"
#include "virtual_queue.p4"

control Admit(inout qos_t qos, in tally_t frame, in bit<1> buffer_in_bytes, in bit<1> is_virtual,
              in bool takes_mark, inout stamp_h stamp) {
    apply {
        if (qos.profile.drop_odds != 0) {
            bit<32> account;
            drop_account.read(account, (bit<32>)qos.slot);
            spread(account, qos.profile.drop_odds, qos.profile.patience, qos.candidate);
            drop_account.write((bit<32>)qos.slot, account);
        }

        if (is_virtual == 1) {
            CheckVirtualQueue.apply(qos, frame, (bit<32>)stamp.arrival_us);
        } else {
            CheckBacklog.apply(qos, frame, buffer_in_bytes);
        }

        if (qos.profile.mark_ecn == 1 && qos.fate == DROPPED_BY_WEIGHT && takes_mark) {
            qos.fate = ADMITTED;
            stamp.mark = 1;
        }

        if (is_virtual == 1) {
            CheckQueueLimit.apply(qos);
        } else if (qos.profile.allowance != 0) {
            // A full buffer is a fact, but the other two drops are choices, which a loss bound can overrule.
            bool wanted = qos.fate == DROPPED_BY_WEIGHT || qos.fate == DROPPED_BY_CAP;
            bit<32> credit;
            bit<1> granted;
            loss_credit.read(credit, (bit<32>)qos.slot);
            earn_or_spend(credit, qos.profile.allowance, wanted, granted);
            loss_credit.write((bit<32>)qos.slot, credit);
            if (wanted && granted == 0) {
                qos.fate = ADMITTED;
            }
        }

        tally_t count;
        arrivals.read(count, (bit<32>)(qos.slot ++ qos.fate));
        stamp.sequence = count + frame;
        arrivals.write((bit<32>)(qos.slot ++ qos.fate), stamp.sequence);
        if (qos.fate == ADMITTED) {
            enter_backlog(qos.row, frame);
        }
    }
}

#endif
