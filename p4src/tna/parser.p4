// Parses a frame as far as UDP's ports or TCP's timestamps, and keeps every byte that it passes.
#ifndef P4QOS_TNA_PARSER_P4
#define P4QOS_TNA_PARSER_P4

#include "headers.p4"

// The egress parser may look only 160 bytes deep, so it stops at the ports.
parser ParseFrame(packet_in packet, out frame_t frame)(bool reads_tcp) {
    state start {
        packet.extract(frame.ethernet);
        transition select(frame.ethernet.ether_type) {
            ETHERTYPE_IPV4: ipv4;
            ETHERTYPE_IPV6: ipv6;
            ETHERTYPE_VLAN: outer_vlan;
            ETHERTYPE_QINQ: outer_vlan;
            ETHERTYPE_QINQ_OLD: outer_vlan;
            default: accept;
        }
    }

    state outer_vlan {
        packet.extract(frame.outer_vlan);
        transition select(frame.outer_vlan.ether_type) {
            ETHERTYPE_IPV4: ipv4;
            ETHERTYPE_IPV6: ipv6;
            ETHERTYPE_VLAN: inner_vlan;
            ETHERTYPE_QINQ: inner_vlan;
            ETHERTYPE_QINQ_OLD: inner_vlan;
            default: accept;
        }
    }

    state inner_vlan {
        packet.extract(frame.inner_vlan);
        transition select(frame.inner_vlan.ether_type) {
            ETHERTYPE_IPV4: ipv4;
            ETHERTYPE_IPV6: ipv6;
            default: accept;
        }
    }

    // A header of another version, or under 20 bytes, matches no case and is a parser error.
    state ipv4 {
        packet.extract(frame.ipv4);
        transition select(frame.ipv4.version, frame.ipv4.ihl) {
            (4, 5): ipv4_payload;
            (4, 6 &&& 0xe): ipv4_options;
            (4, 8 &&& 0x8): ipv4_options;
        }
    }

    state ipv4_options {
        packet.extract(frame.ipv4_options, ((bit<32>)frame.ipv4.ihl - 5) * 32);
        transition ipv4_payload;
    }

    // Only the first fragment has ports.
    state ipv4_payload {
        transition select(frame.ipv4.fragment_offset, frame.ipv4.proto) {
            (0, PROTO_TCP): tcp;
            (0, PROTO_UDP): udp;
            default: accept;
        }
    }

    state ipv6 {
        packet.extract(frame.ipv6);
        transition select(frame.ipv6.version, frame.ipv6.next_header) {
            (6, PROTO_TCP): tcp;
            (6, PROTO_UDP): udp;
            (6, PROTO_HOP_BY_HOP): first_options;
            (6, PROTO_ROUTING): first_options;
            (6, PROTO_DESTINATION): first_options;
            (6, PROTO_FRAGMENT): first_fragment;
            (6, _): accept;
        }
    }

    state first_options {
        packet.extract(frame.first_extension);
        transition select(frame.first_extension.next_header, frame.first_extension.length) {
            (PROTO_TCP, 0): tcp;
            (PROTO_UDP, 0): udp;
            (PROTO_ROUTING, 0): second_options;
            (PROTO_DESTINATION, 0): second_options;
            (PROTO_FRAGMENT, 0): second_fragment;
            default: accept;
        }
    }

    state second_options {
        packet.extract(frame.second_extension);
        transition select(frame.second_extension.next_header, frame.second_extension.length) {
            (PROTO_TCP, 0): tcp;
            (PROTO_UDP, 0): udp;
            default: accept;
        }
    }

    // Bits 47 to 35 are the fragment's offset.
    state first_fragment {
        packet.extract(frame.first_extension);
        transition select(frame.first_extension.next_header, frame.first_extension.rest[47:35]) {
            (PROTO_TCP, 0): tcp;
            (PROTO_UDP, 0): udp;
            default: accept;
        }
    }

    state second_fragment {
        packet.extract(frame.second_extension);
        transition select(frame.second_extension.next_header, frame.second_extension.rest[47:35]) {
            (PROTO_TCP, 0): tcp;
            (PROTO_UDP, 0): udp;
            default: accept;
        }
    }

    state udp {
        packet.extract(frame.ports);
        transition accept;
    }

    state tcp {
        packet.extract(frame.ports);
        transition select(reads_tcp) {
            true: tcp_after_ports;
            false: accept;
        }
    }

    state tcp_after_ports {
        packet.extract(frame.tcp);
        transition select(frame.tcp.data_offset) {
            8 &&& 0x8: tcp_options;  // 12 bytes of them, or more
            default: accept;
        }
    }

    state tcp_options {
        packet.extract(frame.timestamps);
        transition accept;
    }
}

#endif
