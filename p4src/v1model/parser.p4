// Finds the match key, and keeps every byte that it passes so that the frame leaves as it came.
//
// Behind labels, PPPoE or a tunnel's header, nothing is malformed: the parser stops at what it cannot read,
// by a parser error or not, and the frame is classified by the fields so far.
#ifndef P4QOS_V1MODEL_PARSER_P4
#define P4QOS_V1MODEL_PARSER_P4

#include "headers.p4"

error { BadIpHeader }

// Cases for a `select` on the next four bytes. Each slice or lookahead in a `select` would be one more
// variable for BMv2 to clear.
#define FIRST_BYTE(value, mask) (32w##value << 24) &&& (32w##mask << 24)
#define STARTS_AS_IPV4(target) \
    FIRST_BYTE(0x45, 0xff): target; FIRST_BYTE(0x46, 0xfe): target; FIRST_BYTE(0x48, 0xf8): target
#define STARTS_AS_IPV6(target) FIRST_BYTE(0x60, 0xf0): target

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    const bit<8> CARRIES_IPV4 = 4;
    const bit<8> CARRIES_IPV6 = 41;
    const bit<8> CARRIES_GRE = 47;
    const bit<16> CARRIES_ETHERNET = 0x6558;
    const bit<16> UDP_GTPU = 2152;
    const bit<16> UDP_VXLAN = 4789;
    const bit<8> GTPU_USER_PACKET = 255;

    bit<3> extensions;
    bit<32> ahead;  // the next four bytes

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
            ETHERTYPE_PPPOE_SESSION: pppoe;
            ETHERTYPE_MPLS_UNICAST: mpls;
            ETHERTYPE_MPLS_MULTICAST: mpls;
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
            ETHERTYPE_PPPOE_SESSION: pppoe;
            ETHERTYPE_MPLS_UNICAST: mpls;
            ETHERTYPE_MPLS_MULTICAST: mpls;
            default: accept;
        }
    }

    state inner_vlan {
        packet.extract(hdr.inner_vlan);
        transition select(hdr.inner_vlan.ether_type) {
            ETHERTYPE_IPV4: ipv4;
            ETHERTYPE_IPV6: ipv6;
            ETHERTYPE_ARP: neighbour;
            ETHERTYPE_PPPOE_SESSION: pppoe;
            ETHERTYPE_MPLS_UNICAST: mpls;
            ETHERTYPE_MPLS_MULTICAST: mpls;
            default: accept;
        }
    }

    // A session ends if its LCP echoes are lost, so PPP's own packets are protected as ARP is.
    state pppoe {
        meta.is_wrapped = 1;
        packet.extract(hdr.pppoe);
        transition select(hdr.pppoe.protocol) {
            PPP_PROTOCOL_IPV4: wrapped;
            PPP_PROTOCOL_IPV6: wrapped;
            PPP_PROTOCOL_MPLS: mpls;
            PPP_PROTOCOL_CONTROL &&& PPP_PROTOCOL_CONTROL: neighbour;
            default: accept;
        }
    }

    state mpls {
        meta.is_wrapped = 1;
        packet.extract(hdr.mpls.next);
        transition select(hdr.mpls.last.bottom) {
            1: wrapped;
            default: mpls;
        }
    }

    // Labels do not say what they carry. A pseudowire's control word starts with 0 or 1 (RFC 4385).
    state wrapped {
        ahead = packet.lookahead<bit<32>>();
        transition select(ahead) {
            STARTS_AS_IPV4(ipv4);
            STARTS_AS_IPV6(ipv6);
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

    // Only the first fragment has ports, or a tunnel's headers.
    state ipv4_payload {
        transition select(hdr.ipv4.fragment_offset, hdr.ipv4.proto) {
            (0, PROTO_TCP): ports;
            (0, PROTO_UDP): ports;
            (0, CARRIES_GRE): gre;
            (0, CARRIES_IPV4): tunnelled;
            (0, CARRIES_IPV6): tunnelled;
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
            (CARRIES_GRE, _): gre;
            (CARRIES_IPV4, _): tunnelled;
            (CARRIES_IPV6, _): tunnelled;
            (_, 6): accept;
            (PROTO_HOP_BY_HOP, _): ipv6_extension;
            (PROTO_ROUTING, _): ipv6_extension;
            (PROTO_DESTINATION, _): ipv6_extension;
            (PROTO_FRAGMENT, _): ipv6_fragment;
            default: accept;
        }
    }

    state ipv6_extension {
        ahead = packet.lookahead<bit<32>>();
        meta.qos.key.proto = ahead[31:24];
        packet.extract(hdr.ipv6_extensions.next, ((bit<32>)ahead[23:16] + 1) << 6);
        extensions = extensions + 1;
        transition ipv6_payload;
    }

    state ipv6_fragment {
        ahead = packet.lookahead<bit<32>>();
        meta.qos.key.proto = ahead[31:24];
        packet.extract(hdr.ipv6_extensions.next, 64);
        extensions = extensions + 1;
        transition select(ahead) {
            0 &&& 0xfff8: ipv6_payload;  // the fragment's offset
            default: accept;
        }
    }

    state ports {
        packet.extract(hdr.ports);
        meta.qos.key.has_ports = 1;
        meta.qos.key.sport = hdr.ports.sport;
        meta.qos.key.dport = hdr.ports.dport;
        transition select(meta.qos.key.proto, hdr.ports.dport) {
            (PROTO_TCP, _): tcp;
            (_, UDP_VXLAN): vxlan;
            (_, UDP_GTPU): gtpu_port;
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

    state vxlan {
        packet.extract(hdr.udp_rest);
        packet.extract(hdr.vxlan);
        transition tunnel_ethernet;
    }

    state gtpu_port {
        packet.extract(hdr.udp_rest);
        ahead = packet.lookahead<bit<32>>();
        transition select(ahead) {
            FIRST_BYTE(0x30, 0xf0): gtpu;  // version 1, and not GTP'
            default: accept;
        }
    }

    // Any of the three flags brings all three optional fields (3GPP TS 29.281).
    state gtpu {
        packet.extract(hdr.gtpu);
        transition select(hdr.gtpu.message, hdr.gtpu.has_extension, hdr.gtpu.has_sequence, hdr.gtpu.has_number) {
            (GTPU_USER_PACKET, 0, 0, 0): tunnelled;
            (GTPU_USER_PACKET, 0, _, _): gtpu_numbers;
            (GTPU_USER_PACKET, 1, _, _): gtpu_numbers_and_extensions;
            default: accept;
        }
    }

    state gtpu_numbers {
        packet.extract(hdr.tunnel_options.next, 32);
        transition tunnelled;
    }

    // Each extension's type is the last byte of what comes before it. Here it counts as its first, where a
    // lookahead finds it, so the type 0 that ends the chain is left over as a part of one byte.
    state gtpu_numbers_and_extensions {
        packet.extract(hdr.tunnel_options.next, 24);
        transition gtpu_chain;
    }

    state gtpu_chain {
        ahead = packet.lookahead<bit<32>>();
        transition select(ahead) {
            FIRST_BYTE(0, 0xff): gtpu_chain_end;
            0 &&& 0x00ff0000: accept;  // no extension has a length of 0
            default: gtpu_extension;
        }
    }

    state gtpu_extension {
        packet.extract(hdr.tunnel_options.next, (bit<32>)ahead[23:16] << 5);
        transition gtpu_chain;
    }

    state gtpu_chain_end {
        packet.extract(hdr.tunnel_options.next, 8);
        transition tunnelled;
    }

    // Version 0 without source routing: RFC 2784 and RFC 2890.
    state gre {
        meta.is_wrapped = 1;
        packet.extract(hdr.gre);
        transition select(hdr.gre.version, hdr.gre.has_routing,
                          hdr.gre.has_checksum, hdr.gre.has_key, hdr.gre.has_sequence) {
            (0, 0, 0, 0, 0): gre_payload;
            (0, 0, _, _, _): gre_options;
            default: accept;
        }
    }

    state gre_options {
        packet.extract(hdr.tunnel_options.next,
                       ((bit<32>)hdr.gre.has_checksum + (bit<32>)hdr.gre.has_key + (bit<32>)hdr.gre.has_sequence) << 5);
        transition gre_payload;
    }

    state gre_payload {
        transition select(hdr.gre.ether_type) {
            ETHERTYPE_IPV4: tunnelled;
            ETHERTYPE_IPV6: tunnelled;
            CARRIES_ETHERNET: tunnel_ethernet;
            default: accept;
        }
    }

    state tunnel_ethernet {
        packet.extract(hdr.tunnel_ethernet);
        transition select(hdr.tunnel_ethernet.ether_type) {
            ETHERTYPE_IPV4: tunnelled;
            ETHERTYPE_IPV6: tunnelled;
            ETHERTYPE_VLAN: tunnel_vlan;
            ETHERTYPE_QINQ: tunnel_vlan;
            ETHERTYPE_QINQ_OLD: tunnel_vlan;
            default: accept;
        }
    }

    state tunnel_vlan {
        packet.extract(hdr.tunnel_vlans.next);
        transition select(hdr.tunnel_vlans.last.ether_type) {
            ETHERTYPE_IPV4: tunnelled;
            ETHERTYPE_IPV6: tunnelled;
            ETHERTYPE_VLAN: tunnel_vlan;
            ETHERTYPE_QINQ: tunnel_vlan;
            ETHERTYPE_QINQ_OLD: tunnel_vlan;
            default: accept;
        }
    }

    state tunnelled {
        meta.is_wrapped = 1;
        ahead = packet.lookahead<bit<32>>();
        transition select(ahead) {
            STARTS_AS_IPV4(inner_ipv4);
            STARTS_AS_IPV6(inner_ipv6);
            default: accept;
        }
    }

    state inner_ipv4 {
        packet.extract(hdr.inner_ipv4);
        meta.inner.setValid();
        meta.inner.is_ipv6 = 0;
        meta.inner.has_ports = 0;
        meta.inner.dscp = hdr.inner_ipv4.dscp;
        meta.inner.ecn = hdr.inner_ipv4.ecn;
        meta.inner.proto = hdr.inner_ipv4.proto;
        meta.inner.src = (bit<128>)hdr.inner_ipv4.src;
        meta.inner.dst = (bit<128>)hdr.inner_ipv4.dst;
        transition select(hdr.inner_ipv4.fragment_offset, hdr.inner_ipv4.ihl) {
            (0, 5): inner_transport;
            (0, _): inner_ipv4_options;
            default: accept;
        }
    }

    state inner_ipv4_options {
        packet.extract(hdr.inner_options.next, ((bit<32>)hdr.inner_ipv4.ihl - 5) << 5);
        transition inner_transport;
    }

    state inner_ipv6 {
        packet.extract(hdr.inner_ipv6);
        meta.inner.setValid();
        meta.inner.is_ipv6 = 1;
        meta.inner.has_ports = 0;
        meta.inner.dscp = hdr.inner_ipv6.dscp;
        meta.inner.ecn = hdr.inner_ipv6.ecn;
        meta.inner.proto = hdr.inner_ipv6.next_header;
        meta.inner.src = hdr.inner_ipv6.src;
        meta.inner.dst = hdr.inner_ipv6.dst;
        extensions = 0;
        transition inner_ipv6_payload;
    }

    state inner_ipv6_payload {
        transition select(meta.inner.proto, extensions) {
            (_, INNER_EXTENSIONS): inner_transport;
            (PROTO_HOP_BY_HOP, _): inner_ipv6_extension;
            (PROTO_ROUTING, _): inner_ipv6_extension;
            (PROTO_DESTINATION, _): inner_ipv6_extension;
            (PROTO_FRAGMENT, _): inner_ipv6_fragment;
            default: inner_transport;
        }
    }

    state inner_ipv6_extension {
        ahead = packet.lookahead<bit<32>>();
        meta.inner.proto = ahead[31:24];
        packet.extract(hdr.inner_options.next, ((bit<32>)ahead[23:16] + 1) << 6);
        extensions = extensions + 1;
        transition inner_ipv6_payload;
    }

    state inner_ipv6_fragment {
        ahead = packet.lookahead<bit<32>>();
        meta.inner.proto = ahead[31:24];
        packet.extract(hdr.inner_options.next, 64);
        extensions = extensions + 1;
        transition select(ahead) {
            0 &&& 0xfff8: inner_ipv6_payload;
            default: accept;
        }
    }

    state inner_transport {
        transition select(meta.inner.proto) {
            PROTO_TCP: inner_ports;
            PROTO_UDP: inner_ports;
            default: accept;
        }
    }

    state inner_ports {
        ahead = packet.lookahead<bit<32>>();
        meta.inner.has_ports = 1;
        meta.inner.sport = ahead[31:16];
        meta.inner.dport = ahead[15:0];
        transition accept;
    }
}

control Deparse(packet_out packet, in headers_t hdr) {
    apply {
        packet.emit(hdr);
    }
}

#endif
