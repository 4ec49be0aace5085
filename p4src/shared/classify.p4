// Reads the addresses, qos.key and qos.ruleset. Writes qos.traffic_class and qos.precedence.
//
// Each port names its ruleset. The controller installs a new policy beside the old one and then
// changes that one name, so no packet ever meets half of each.
#ifndef P4QOS_CLASSIFY_P4
#define P4QOS_CLASSIFY_P4

#include "headers.p4"
#include "types.p4"

#ifndef RULES
#define RULES 16384
#endif

control Classify(in ipv4_h ipv4, in ipv6_h ipv6, inout qos_t qos) {
    action set_class(class_t traffic_class, bit<2> precedence) {
        qos.traffic_class = traffic_class;
        qos.precedence = precedence;
    }

    // Frames that are not IP come here too, and can match on their port and VLAN.
    table classify_ipv4 {
        key = {
            qos.ruleset : exact @name("ruleset");
            qos.key.port : ternary @name("port");
            qos.key.has_vlan : ternary @name("has_vlan");
            qos.key.vlan : ternary @name("vlan");
            qos.key.is_ip : ternary @name("is_ip");
            qos.key.dscp : ternary @name("dscp");
            qos.key.proto : ternary @name("proto");
            ipv4.src : ternary @name("src");
            ipv4.dst : ternary @name("dst");
            qos.key.has_ports : ternary @name("has_ports");
            qos.key.sport : ternary @name("sport");
            qos.key.dport : ternary @name("dport");
        }
        actions = { set_class; }
        const default_action = set_class(0, 0);
        size = RULES;
    }

    table classify_ipv6 {
        key = {
            qos.ruleset : exact @name("ruleset");
            qos.key.port : ternary @name("port");
            qos.key.has_vlan : ternary @name("has_vlan");
            qos.key.vlan : ternary @name("vlan");
            qos.key.is_ip : ternary @name("is_ip");
            qos.key.dscp : ternary @name("dscp");
            qos.key.proto : ternary @name("proto");
            ipv6.src : ternary @name("src");
            ipv6.dst : ternary @name("dst");
            qos.key.has_ports : ternary @name("has_ports");
            qos.key.sport : ternary @name("sport");
            qos.key.dport : ternary @name("dport");
        }
        actions = { set_class; }
        const default_action = set_class(0, 0);
        size = RULES;
    }

    apply {
        if (ipv6.isValid()) {
            classify_ipv6.apply();
        } else {
            classify_ipv4.apply();
        }
    }
}

#endif
