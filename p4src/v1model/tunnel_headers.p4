// The headers of VXLAN, GTP-U and GRE, and what a rule can test of the packet in a tunnel.
#ifndef P4QOS_V1MODEL_TUNNEL_HEADERS_P4
#define P4QOS_V1MODEL_TUNNEL_HEADERS_P4

// UDP's header after the ports.
header udp_rest_h {
    bit<16> length;
    bit<16> checksum;
}

header vxlan_tunnel_h {
    bit<8> flags;
    bit<24> reserved;
    bit<24> vni;
    bit<8> last_reserved;
}

header gtpu_tunnel_h {
    bit<3> version;
    bit<1> protocol_type;
    bit<1> reserved;
    bit<1> has_extension;
    bit<1> has_sequence;
    bit<1> has_number;
    bit<8> message;
    bit<16> length;
    bit<32> teid;
}

header gre_tunnel_h {
    bit<1> has_checksum;
    bit<1> has_routing;
    bit<1> has_key;
    bit<1> has_sequence;
    bit<9> reserved;
    bit<3> version;
    bit<16> ether_type;
}

// Bytes that are only passed, and put back as they came.
header passed_h {
    varbit<16384> whole;
}

// Valid if a tunnel holds an IP packet. An IPv4 address takes the lowest 32 bits.
header inner_key_h {
    bit<128> src;
    bit<128> dst;
    bit<16> sport;
    bit<16> dport;
    bit<8> proto;
    bit<6> dscp;
    bit<2> ecn;
    bit<1> is_ipv6;
    bit<1> has_ports;
    bit<6> padding;
}

#endif
