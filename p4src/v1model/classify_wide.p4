// Reads the frame's headers and length, qos.key and qos.ruleset. Writes qos.traffic_class and qos.precedence.
//
// Classify with every match field. Each key costs each packet that is looked up, so the controller puts a
// ruleset here only if it tests a field that Classify lacks, and numbers it from FIRST_WIDE_RULESET.
#ifndef P4QOS_V1MODEL_CLASSIFY_WIDE_P4
#define P4QOS_V1MODEL_CLASSIFY_WIDE_P4

#include "../shared/classify.p4"
#include "headers.p4"

const bit<8> FIRST_WIDE_RULESET = 128;

// A rule that tests a field also tests the flag that says that the frame has it.
#define WIDE_KEYS(ip)                                             \
    meta.qos.ruleset : exact @name("ruleset");                    \
    meta.qos.key.port : ternary @name("port");                    \
    meta.qos.key.has_vlan : ternary @name("has_vlan");            \
    meta.qos.key.vlan : ternary @name("vlan");                    \
    hdr.outer_vlan.pcp : ternary @name("pcp");                    \
    hdr.mpls[0].isValid() : ternary @name("has_mpls");            \
    hdr.mpls[0].exp : ternary @name("exp");                       \
    meta.qos.key.is_ip : ternary @name("is_ip");                  \
    meta.qos.key.dscp : ternary @name("dscp");                    \
    ip.ecn : ternary @name("ecn");                                \
    meta.qos.key.proto : ternary @name("proto");                  \
    meta.qos.key.has_ports : ternary @name("has_ports");          \
    hdr.vxlan.isValid() : ternary @name("has_vni");               \
    hdr.gtpu.isValid() : ternary @name("has_teid");               \
    meta.inner.isValid() : ternary @name("inner_is_ip");          \
    meta.inner.is_ipv6 : ternary @name("inner_is_ipv6");          \
    meta.inner.has_ports : ternary @name("inner_has_ports");      \
    meta.inner.dscp : ternary @name("inner_dscp");                \
    meta.inner.ecn : ternary @name("inner_ecn");                  \
    meta.qos.key.sport : ternary @name("sport");                  \
    meta.qos.key.dport : ternary @name("dport");                  \
    frame_bytes : ternary @name("length");                        \
    ether_type : ternary @name("ethertype");                      \
    ip.src : ternary @name("src");                                \
    ip.dst : ternary @name("dst");                                \
    hdr.ethernet.src : ternary @name("smac");                     \
    hdr.ethernet.dst : ternary @name("dmac");                     \
    hdr.vxlan.vni : ternary @name("vni");                         \
    hdr.gtpu.teid : ternary @name("teid");                        \
    meta.inner.proto : ternary @name("inner_proto");              \
    meta.inner.sport : ternary @name("inner_sport");              \
    meta.inner.dport : ternary @name("inner_dport");              \
    meta.inner.src : ternary @name("inner_src");                  \
    meta.inner.dst : ternary @name("inner_dst");

control ClassifyWide(in headers_t hdr, inout metadata_t meta, in bit<32> frame_bytes) {
    bit<16> ether_type;  // behind the VLAN tags

    action set_wide_class(class_t traffic_class, bit<2> precedence) {
        meta.qos.traffic_class = traffic_class;
        meta.qos.precedence = precedence;
    }

    // Frames that are not IP come here too.
    table classify_wide_ipv4 {
        key = { WIDE_KEYS(hdr.ipv4) }
        actions = { set_wide_class; }
        const default_action = set_wide_class(0, 0);
        size = RULES;
    }

    table classify_wide_ipv6 {
        key = { WIDE_KEYS(hdr.ipv6) }
        actions = { set_wide_class; }
        const default_action = set_wide_class(0, 0);
        size = RULES;
    }

    apply {
        if (hdr.inner_vlan.isValid()) {
            ether_type = hdr.inner_vlan.ether_type;
        } else if (hdr.outer_vlan.isValid()) {
            ether_type = hdr.outer_vlan.ether_type;
        } else {
            ether_type = hdr.ethernet.ether_type;
        }
        if (hdr.ipv6.isValid()) {
            classify_wide_ipv6.apply();
        } else {
            classify_wide_ipv4.apply();
        }
    }
}

#endif
