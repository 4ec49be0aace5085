// Finds the match key, and keeps every byte that it passes so that the frame leaves as it came.
#ifndef P4QOS_V1MODEL_PARSER_P4
#define P4QOS_V1MODEL_PARSER_P4

#include "headers.p4"

error { BadIpHeader }

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    bit<3> extensions;
    bit<32> extension;

    state start {
        meta.work.setValid();
        transition select(packet.lookahead<bit<112>>()[15:0]) {
            ETHERTYPE_STAMP: stamp;
            ETHERTYPE_PROBE: probe;
            default: ethernet;
        }
    }

    state probe {
        packet.extract(hdr.probe);
        transition select(hdr.probe.operation) {
            PROBE_SNAPSHOT: room_for_report;
            default: accept;
        }
    }

    // BMv2 aborts if a packet grows by more than 512 bytes, so a snapshot brings padding to give up.
    state room_for_report {
        packet.advance(SNAPSHOT_PADDING_BYTES * 8);
        transition accept;
    }

    // The second pass looks behind the stamp only to set CE.
    state stamp {
        packet.extract(hdr.stamp);
        transition select(hdr.stamp.mark) {
            0: accept;
            default: ethernet;
        }
    }

    state ethernet {
        packet.extract(hdr.ethernet);
        transition select(hdr.ethernet.ether_type) {
            ETHERTYPE_IPV4: ipv4;
            ETHERTYPE_IPV6: ipv6;
            ETHERTYPE_ARP: neighbour;
            ETHERTYPE_VLAN: outer_vlan;
            ETHERTYPE_QINQ: outer_vlan;
            ETHERTYPE_QINQ_OLD: outer_vlan;
            default: accept;
        }
    }

    state outer_vlan {
        packet.extract(hdr.outer_vlan);
        meta.qos.key.has_vlan = 1;
        meta.qos.key.vlan = hdr.outer_vlan.id;
        transition select(hdr.outer_vlan.ether_type) {
            ETHERTYPE_IPV4: ipv4;
            ETHERTYPE_IPV6: ipv6;
            ETHERTYPE_ARP: neighbour;
            ETHERTYPE_VLAN: inner_vlan;
            ETHERTYPE_QINQ: inner_vlan;
            ETHERTYPE_QINQ_OLD: inner_vlan;
            default: accept;
        }
    }

    state inner_vlan {
        packet.extract(hdr.inner_vlan);
        transition select(hdr.inner_vlan.ether_type) {
            ETHERTYPE_IPV4: ipv4;
            ETHERTYPE_IPV6: ipv6;
            ETHERTYPE_ARP: neighbour;
            default: accept;
        }
    }

    state neighbour {
        meta.is_neighbour = 1;
        transition accept;
    }

    state ipv4 {
        packet.extract(hdr.ipv4);
        meta.qos.key.is_ip = 1;
        meta.qos.key.dscp = hdr.ipv4.dscp;
        meta.ecn = hdr.ipv4.ecn;
        meta.qos.key.proto = hdr.ipv4.proto;
        transition select(hdr.ipv4.version, hdr.ipv4.ihl) {
            (4, 5): ipv4_payload;
            default: ipv4_options;
        }
    }

    state ipv4_options {
        verify(hdr.ipv4.version == 4 && hdr.ipv4.ihl > 5, error.BadIpHeader);
        packet.extract(hdr.ipv4_options, ((bit<32>)hdr.ipv4.ihl - 5) << 5);
        transition ipv4_payload;
    }

    // Only the first fragment has ports.
    state ipv4_payload {
        transition select(hdr.ipv4.fragment_offset, hdr.ipv4.proto) {
            (0, PROTO_TCP): ports;
            (0, PROTO_UDP): ports;
            default: accept;
        }
    }

    state ipv6 {
        packet.extract(hdr.ipv6);
        verify(hdr.ipv6.version == 6, error.BadIpHeader);
        meta.qos.key.is_ip = 1;
        meta.qos.key.dscp = hdr.ipv6.dscp;
        meta.ecn = hdr.ipv6.ecn;
        meta.qos.key.proto = hdr.ipv6.next_header;
        extensions = 0;
        transition select(hdr.ipv6.next_header, hdr.ipv6.hop_limit) {
            (PROTO_ICMPV6, 255): link_local_icmpv6;
            default: ipv6_payload;
        }
    }

    // Types 133 to 136 solicit and advertise routers and neighbours (RFC 4861).
    state link_local_icmpv6 {
        transition select(packet.lookahead<bit<8>>()) {
            133: neighbour;
            134: neighbour;
            135: neighbour;
            136: neighbour;
            default: accept;
        }
    }

    // A chain longer than the stack is forwarded without ports.
    state ipv6_payload {
        transition select(meta.qos.key.proto, extensions) {
            (PROTO_TCP, _): ports;
            (PROTO_UDP, _): ports;
            (_, 6): accept;
            (PROTO_HOP_BY_HOP, _): ipv6_extension;
            (PROTO_ROUTING, _): ipv6_extension;
            (PROTO_DESTINATION, _): ipv6_extension;
            (PROTO_FRAGMENT, _): ipv6_fragment;
            default: accept;
        }
    }

    state ipv6_extension {
        extension = packet.lookahead<bit<32>>();
        packet.extract(hdr.ipv6_extensions.next, ((bit<32>)extension[23:16] + 1) << 6);
        meta.qos.key.proto = extension[31:24];
        extensions = extensions + 1;
        transition ipv6_payload;
    }

    state ipv6_fragment {
        extension = packet.lookahead<bit<32>>();
        packet.extract(hdr.ipv6_extensions.next, 64);
        meta.qos.key.proto = extension[31:24];
        extensions = extensions + 1;
        transition select(extension[15:3]) {  // the fragment's offset
            0: ipv6_payload;
            default: accept;
        }
    }

    state ports {
        packet.extract(hdr.ports);
        meta.qos.key.has_ports = 1;
        meta.qos.key.sport = hdr.ports.sport;
        meta.qos.key.dport = hdr.ports.dport;
        transition select(meta.qos.key.proto) {
            PROTO_TCP: tcp;
            default: accept;
        }
    }

    state tcp {
        packet.extract(hdr.tcp);
        transition select(hdr.tcp.data_offset) {
            8 &&& 8: timestamps;
            default: accept;
        }
    }

    state timestamps {
        packet.extract(hdr.timestamps);
        transition accept;
    }
}

control Deparse(packet_out packet, in headers_t hdr) {
    apply {
        packet.emit(hdr);
    }
}

#endif
