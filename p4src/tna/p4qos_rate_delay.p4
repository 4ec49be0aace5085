// The profile for `service: rate-delay`: p4qos.p4, with every flow counted and held to its limit.
#include <core.p4>
#if __TARGET_TOFINO__ == 2
#include <t2na.p4>
#else
#include <tna.p4>
#endif

#include "flow_count.p4"

#include "p4qos.p4"
