// Reads the frame and its ingress port. Writes qos.key, qos.pipe, and whether the DSCP is to be cleared.
#ifndef P4QOS_TNA_KEY_P4
#define P4QOS_TNA_KEY_P4

#include "headers.p4"

control ReadKey(in frame_t frame, in PortId_t in_port, inout qos_t qos) {
    // `number` is what the policy calls the port.
    action edge_port(bit<1> untrusted, bit<9> number) {
        qos.rewrite_dscp = untrusted;
        qos.key.port = number;
    }

    table port_role {
        key = { in_port : exact @name("port"); }
        actions = { edge_port; }
        const default_action = edge_port(0, NO_PORT);
        size = 512;
    }

    apply {
        port_role.apply();
        qos.pipe = in_port[8:7];
        if (frame.outer_vlan.isValid()) {
            qos.key.has_vlan = 1;
            qos.key.vlan = frame.outer_vlan.id;
        }
        if (frame.ports.isValid()) {
            qos.key.has_ports = 1;
            qos.key.sport = frame.ports.sport;
            qos.key.dport = frame.ports.dport;
        }

        if (frame.ipv4.isValid()) {
            qos.key.is_ip = 1;
            qos.key.proto = frame.ipv4.proto;
        } else if (frame.second_extension.isValid()) {
            qos.key.is_ip = 1;
            qos.key.proto = frame.second_extension.next_header;
        } else if (frame.first_extension.isValid()) {
            qos.key.is_ip = 1;
            qos.key.proto = frame.first_extension.next_header;
        } else if (frame.ipv6.isValid()) {
            qos.key.is_ip = 1;
            qos.key.proto = frame.ipv6.next_header;
        }

        if (qos.rewrite_dscp == 0) {
            if (frame.ipv4.isValid()) {
                qos.key.dscp = frame.ipv4.dscp;
            } else if (frame.ipv6.isValid()) {
                qos.key.dscp = frame.ipv6.dscp;
            }
        }
    }
}

#endif
