// Reads the profile, the pace and the frame's size. Writes queue.refused, and in qos.fate the reason.
//
// Each pipe has its own copy of this state, which sees only the packets that came in by that pipe.
#ifndef P4QOS_TNA_ADMIT_P4
#define P4QOS_TNA_ADMIT_P4

#include "../shared/allowance.p4"
#include "../shared/spread.p4"
#include "../shared/virtual_queue.p4"
#include "headers.p4"

control Admit(inout qos_t qos, inout virtual_queue_t queue) {
    Meter<slot_t>(SLOTS, MeterType_t.BYTES) class_cap;
    Meter<slot_t>(SLOTS, MeterType_t.BYTES) class_reserve;

    Register<bit<32>, slot_t>(SLOTS) drop_account;
    RegisterAction<bit<32>, slot_t, bit<1>>(drop_account) pick = {
        void apply(inout bit<32> account, out bit<1> candidate) {
            spread(account, qos.profile.drop_odds, qos.profile.patience, candidate);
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
        if (qos.profile.drop_odds != 0) {
            qos.candidate = pick.execute(qos.slot);
        }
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

#endif
