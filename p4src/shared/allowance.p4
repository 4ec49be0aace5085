// Keeps a loss bound without the controller. Every packet earns a fraction of a drop, and a drop that
// has not been earned does not happen.
#ifndef P4QOS_ALLOWANCE_P4
#define P4QOS_ALLOWANCE_P4

#include "types.p4"

// Drops that can be saved up. Any stretch of traffic exceeds its allowance by less than this many packets.
const bit<32> MOST_CREDIT = 4 * ONE;

#define earn_or_spend(credit, allowance, wanted, granted) \
    granted = 0;                                          \
    if (wanted && credit >= ONE) {                        \
        credit = credit - ONE;                            \
        granted = 1;                                      \
    } else if (credit < MOST_CREDIT) {                    \
        credit = credit + allowance;                      \
    }

#endif
