// Writes aqm.roll, a random number that is spread evenly from 0 to AQM_CERTAIN.
#ifndef P4QOS_V1MODEL_AQM_DICE_P4
#define P4QOS_V1MODEL_AQM_DICE_P4

#include "../registers.p4"

// Knuth's linear congruential generator. BMv2's `random` cannot be seeded, so no run could be repeated.
register<bit<64>>(ROWS) aqm_dice;

#define AQM_ROLL()                                                   \
    aqm_dice.read(aqm.roll, work.row);                               \
    aqm.roll = aqm.roll * 6364136223846793005 + 1442695040888963407; \
    aqm_dice.write(work.row, aqm.roll);                              \
    aqm.roll = aqm.roll >> 32;

#endif
