// Reads qos.row, qos.traffic_class and qos.precedence. Writes qos.slot, qos.profile and the DSCP to set.
//
// This table is where the controller's decisions land. One entry is written atomically, so a packet
// never sees a new weight with an old gate.
#ifndef P4QOS_PROFILE_P4
#define P4QOS_PROFILE_P4

#include "types.p4"

control SelectProfile(inout qos_t qos) {
    action set_profile(slot_t slot, bit<5> queue, bit<32> drop_odds, bit<32> patience, bit<32> gate,
                       bit<32> reserve, bit<32> limit, bit<32> cap_bytes, bit<32> allowance,
                       bit<32> deadline_us, bit<32> deadline_allowance, bit<1> mark_ecn,
                       bit<1> rewrite_dscp, bit<6> new_dscp) {
        qos.slot = slot;
        qos.profile.queue = queue;
        qos.profile.drop_odds = drop_odds;
        qos.profile.patience = patience;
        qos.profile.gate = gate;
        qos.profile.reserve = reserve;
        qos.profile.limit = limit;
        qos.profile.cap_bytes = cap_bytes;
        qos.profile.allowance = allowance;
        qos.profile.deadline_us = deadline_us;
        qos.profile.deadline_allowance = deadline_allowance;
        qos.profile.mark_ecn = mark_ecn;
        qos.rewrite_dscp = qos.rewrite_dscp | rewrite_dscp;
        qos.new_dscp = new_dscp;
    }

    table profile {
        key = {
            qos.row : exact @name("row");
            qos.traffic_class : exact @name("traffic_class");
            qos.precedence : exact @name("precedence");
        }
        actions = { set_profile; @defaultonly NoAction; }
        const default_action = NoAction();  // a limit of 0: dropped, and counted as overflow
        size = SLOTS * 4;
    }

    apply {
        profile.apply();
    }
}

#endif
