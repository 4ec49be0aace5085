// Tofino's admission, so that the simulator can measure it. Reads the profile and qos.candidate, and
// writes qos.fate. The steps and their order are those of tna/clock.p4 and tna/admit.p4.
#ifndef P4QOS_V1MODEL_VIRTUAL_QUEUE_P4
#define P4QOS_V1MODEL_VIRTUAL_QUEUE_P4

#include "../shared/allowance.p4"
#include "../shared/virtual_queue.p4"
#include "registers.p4"

control CheckVirtualQueue(inout qos_t qos, in tally_t frame, in bit<32> now_us) {
    meter(SLOTS, MeterType.bytes) class_cap;
    meter(SLOTS, MeterType.bytes) class_reserve;

    apply {
        virtual_queue_t queue = { size = frame[63:32], ... };
        bit<32> last;
        SelectPace.apply(qos, queue);
        last_tick.read(last, (bit<32>)qos.row);
        follow_clock(last, now_us >> queue.tick_shift, queue.step);
        last_tick.write((bit<32>)qos.row, last);

        class_cap.execute_meter((bit<32>)qos.slot, queue.cap_colour);
        class_reserve.execute_meter((bit<32>)qos.slot, queue.reserve_colour);
        bool wanted = WANTS_DROP(qos, queue);
        queue.granted = (bit<1>)wanted;
        if (qos.profile.allowance != 0) {
            bit<32> credit;
            loss_credit.read(credit, (bit<32>)qos.slot);
            earn_or_spend(credit, qos.profile.allowance, wanted, queue.granted);
            loss_credit.write((bit<32>)qos.slot, credit);
        }

        bit<32> stored;
        PrepareAdmission.apply(qos, queue);
        virtual_backlog.read(stored, (bit<32>)qos.row);
        int<32> level = (int<32>)stored;
        fill(level, queue.change, queue.threshold, queue.refused);
        virtual_backlog.write((bit<32>)qos.row, (bit<32>)level);
        if (queue.refused == 0) {
            qos.fate = ADMITTED;
        }
    }
}

// The traffic manager's last resort: a queue holds no more than twice the buffer.
control CheckQueueLimit(inout qos_t qos) {
    apply {
        tally_t admitted;
        tally_t gone;
        arrivals.read(admitted, (bit<32>)(qos.slot ++ ADMITTED));
        departed.read(gone, (bit<32>)qos.slot);
        if (qos.fate == ADMITTED && (admitted - gone)[63:32] >> 1 > qos.profile.limit) {
            qos.fate = DROPPED_BY_OVERFLOW;
        }
    }
}

#endif
