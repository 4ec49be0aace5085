// Decides whether a packet joins its queue. The architecture carries that out.
//
// Each pipe has its own copy of this state, which sees only the packets that came in by that pipe.
#ifndef P4QOS_ADMIT_P4
#define P4QOS_ADMIT_P4

#include "allowance.p4"
#include "spread.p4"
#include "steps.p4"
#include "virtual_queue.p4"

#define STEP_ROOM step

// Reads the profile. Writes qos.candidate.
control PickCandidate(inout qos_t qos, inout step_t step) {
    OPEN_REGISTER(word_t, slot_t, drop_account, SLOTS)
    STEP(pick, word_t, slot_t, drop_account, PIPE_SLOT(qos),
         bit<1>, qos.candidate, spread, qos.profile.drop_odds, qos.profile.patience)

    apply {
        if (qos.profile.drop_odds != 0) {
            pick();
        }
    }
}

// Reads the profile, the pace, the clock's step and the frame's size. Writes queue.refused, and in qos.fate the reason.
control Decide(inout qos_t qos, inout virtual_queue_t queue, inout step_t step) {
    METER(class_cap)
    METER(class_reserve)

    // A counter would do, but one read of a register gives each pipe's value.
    OPEN_REGISTER(word_t, slot_t, offered_bytes, SLOTS)
    UPDATE(offer, word_t, slot_t, offered_bytes, PIPE_SLOT(qos), ADD_TO, queue.size)

    OPEN_REGISTER(word_t, slot_t, loss_credit, SLOTS)
    ALLOWANCE_STEPS(loss_credit, PIPE_SLOT(qos), qos.profile.allowance, queue.granted)

    OPEN_REGISTER(signed_t, row_t, virtual_backlog, ROWS)
    STEP(enter, signed_t, row_t, virtual_backlog, PIPE_ROW(qos),
         bit<1>, queue.refused, fill, queue.change, queue.threshold)

    apply {
        offer();
        COLOUR(class_cap, qos, queue.cap_colour)
        COLOUR(class_reserve, qos, queue.reserve_colour)
        ASK_ALLOWANCE(WANTS_DROP(qos, queue), qos.profile.allowance, queue.granted)
        PrepareAdmission.apply(qos, queue);
        enter();
    }
}

#undef STEP_ROOM

#endif
