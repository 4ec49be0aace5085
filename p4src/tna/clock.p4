// FollowClock, for Tofino.
#include "steps.p4"

#include "../shared/clock.p4"
