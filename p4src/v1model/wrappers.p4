// What a link puts between Ethernet and IP.
#ifndef P4QOS_WRAPPERS_P4
#define P4QOS_WRAPPERS_P4

const bit<16> ETHERTYPE_MPLS_UNICAST = 0x8847;
const bit<16> ETHERTYPE_MPLS_MULTICAST = 0x8848;
const bit<16> ETHERTYPE_PPPOE_SESSION = 0x8864;

const bit<16> PPP_PROTOCOL_IPV4 = 0x0021;
const bit<16> PPP_PROTOCOL_IPV6 = 0x0057;
const bit<16> PPP_PROTOCOL_MPLS = 0x0281;
const bit<16> PPP_PROTOCOL_CONTROL = 0x8000;  // this bit is set in LCP, authentication and the NCPs

header mpls_label_h {
    bit<20> label;
    bit<3> exp;
    bit<1> bottom;
    bit<8> ttl;
}

// With PPP's protocol field, which PPPoE does not compress (RFC 2516).
header pppoe_session_h {
    bit<4> version;
    bit<4> type;
    bit<8> code;
    bit<16> session;
    bit<16> length;
    bit<16> protocol;
}

#endif
