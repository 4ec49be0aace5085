// Tofino's admission, for `--tofino-model`. Reads the profile and qos.candidate, and writes qos.fate.
// The steps and their order are those of tna/clock.p4 and tna/admit.p4. Each pipe has its own cells.
#ifndef P4QOS_V1MODEL_VIRTUAL_QUEUE_P4
#define P4QOS_V1MODEL_VIRTUAL_QUEUE_P4

#include "../shared/allowance.p4"
#include "../shared/virtual_queue.p4"
#include "registers.p4"

control CheckVirtualQueue(inout qos_t qos, inout work_h work, in bit<48> now_us) {
    meter(PIPE_SLOTS, MeterType.bytes) class_cap;
    meter(PIPE_SLOTS, MeterType.bytes) class_reserve;

    apply {
        virtual_queue_t queue = { size = work.frame[63:32], ... };
        SelectPace.apply(qos, queue);
        work.pipe_row = (bit<32>)(qos.pipe ++ qos.row);
        last_tick.read(work.tick, work.pipe_row);
        follow_clock(work.tick, (bit<32>)now_us >> queue.tick_shift, queue.step);
        last_tick.write(work.pipe_row, work.tick);

        offered_bytes.read(work.level, work.pipe_slot);
        work.level = work.level + queue.size;
        offered_bytes.write(work.pipe_slot, work.level);

        class_cap.execute_meter(work.pipe_slot, queue.cap_colour);
        class_reserve.execute_meter(work.pipe_slot, queue.reserve_colour);
        bool wanted = WANTS_DROP(qos, queue);
        queue.granted = (bit<1>)wanted;
        if (qos.profile.allowance != 0) {
            loss_credit.read(work.balance, work.pipe_slot);
            earn_or_spend(work.balance, qos.profile.allowance, wanted, queue.granted);
            loss_credit.write(work.pipe_slot, work.balance);
        }

        PrepareAdmission.apply(qos, queue);
        virtual_backlog.read(work.level, work.pipe_row);
        int<32> level = (int<32>)work.level;
        fill(level, queue.change, queue.threshold, queue.refused);
        work.level = (bit<32>)level;
        virtual_backlog.write(work.pipe_row, work.level);
        if (queue.refused == 0) {
            qos.fate = ADMITTED;
        }
    }
}

// The traffic manager's last resort: a queue holds no more than twice the buffer.
control CheckQueueLimit(inout qos_t qos, inout work_h work) {
    apply {
        work.cell = work.slot << 2;
        arrivals.read(work.count, work.cell);
        departed.read(work.departed, work.slot);
        if (qos.fate == ADMITTED && (work.count - work.departed)[63:32] >> 1 > qos.profile.limit) {
            qos.fate = DROPPED_BY_OVERFLOW;
        }
    }
}

#endif
