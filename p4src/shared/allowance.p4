// Keeps a loss bound without the controller. Every packet earns a fraction of a drop, and a drop that
// has not been earned does not happen.
#ifndef P4QOS_ALLOWANCE_P4
#define P4QOS_ALLOWANCE_P4

#include "types.p4"

// Drops that can be saved up. Any stretch of traffic exceeds its allowance by less than this many packets.
const bit<32> MOST_CREDIT = 4 * ONE;

#define earn_credit(credit, allowance) \
    if (credit < MOST_CREDIT) {        \
        credit = credit + allowance;   \
    }

#define earn_or_spend(credit, allowance, wanted, granted) \
    granted = 0;                                          \
    if (wanted && credit >= ONE) {                        \
        credit = credit - ONE;                            \
        granted = 1;                                      \
    } else earn_credit(credit, allowance)

// Declares the steps `earn`, for a packet that is to stay, and `spend`, which says whether one may be dropped.
#define ALLOWANCE_STEPS(CREDIT, INDEX, ALLOWANCE, GRANTED)                \
    UPDATE(earn, word_t, slot_t, CREDIT, INDEX, earn_credit, ALLOWANCE)   \
    STEP(spend, word_t, slot_t, CREDIT, INDEX, bit<1>, GRANTED, earn_or_spend, ALLOWANCE, true)

// Takes those steps. GRANTED was 0, and without a loss bound every drop is granted.
#define ASK_ALLOWANCE(WANTED, ALLOWANCE, GRANTED) \
    if (WANTED) {                                 \
        if (ALLOWANCE == 0) {                     \
            GRANTED = 1;                          \
        } else {                                  \
            spend();                              \
        }                                         \
    } else if (ALLOWANCE != 0) {                  \
        earn();                                   \
    }

#endif
