// Reads qos.delay_us. Writes qos.fate. The packet has used the link by now, so this is only a backstop.
#ifndef P4QOS_DEADLINE_P4
#define P4QOS_DEADLINE_P4

#include "allowance.p4"
#include "steps.p4"

#define STEP_ROOM step

control CheckDeadline(inout qos_t qos, in slot_t slot, in bit<32> deadline_us, in bit<32> allowance,
                      inout step_t step) {
    bit<32> excess_us;
    bit<1> granted;

    OPEN_REGISTER(word_t, slot_t, deadline_credit, SLOTS)
    ALLOWANCE_STEPS(deadline_credit, slot, allowance, granted)

    // In an action, or Tofino's compiler moves it into the condition, which cannot compute.
    action compare() {
        excess_us = qos.delay_us |-| deadline_us;
        granted = 0;
    }

    apply {
        compare();
        ASK_ALLOWANCE(excess_us != 0, allowance, granted)
        if (granted == 1) {
            qos.fate = DROPPED_BY_DEADLINE;
        }
    }
}

#undef STEP_ROOM

#endif
