// Reads the Ethernet addresses. Selects the output port, or floods. This is all the forwarding there is,
// and the QoS controls know nothing of it.
#ifndef P4QOS_TNA_BRIDGE_P4
#define P4QOS_TNA_BRIDGE_P4

#include "headers.p4"

const DigestType_t NEW_STATION = 1;

struct station_t {
    bit<48> address;
    PortId_t port;
}

control Bridge(in ethernet_h ethernet, in PortId_t in_port, out PortId_t out_port,
               inout ingress_intrinsic_metadata_for_deparser_t for_deparser,
               inout ingress_intrinsic_metadata_for_tm_t for_tm) {
    action announce() {
        for_deparser.digest_type = NEW_STATION;
    }

    table known_station {
        key = {
            ethernet.src : exact @name("address");
            in_port : exact @name("port");
        }
        actions = { NoAction; @defaultonly announce; }
        const default_action = announce();
        size = 4096;
    }

    action forward_to(PortId_t port) {
        out_port = port;
        for_tm.ucast_egress_port = port;
    }

    // Group 512 + p holds every port but p. The copies are made after ingress, so they meet no admission.
    action flood() {
        out_port = NO_PORT;
        for_tm.mcast_grp_a = 7w1 ++ in_port;
    }

    table forward {
        key = { ethernet.dst : exact @name("address"); }
        actions = { forward_to; @defaultonly flood; }
        const default_action = flood();
        size = 4096;
    }

    apply {
        known_station.apply();
        forward.apply();
    }
}

// For a frame whose station is on the port that it came from.
control DropAsHeard(inout ingress_intrinsic_metadata_for_deparser_t for_deparser) {
    Counter<bit<64>, bit<1>>(1, CounterType_t.PACKETS) filtered;

    apply {
        filtered.count(0);
        for_deparser.drop_ctl = 1;
    }
}

control DeparseBridge(packet_out packet, inout headers_t hdr, in metadata_t meta,
                      in ingress_intrinsic_metadata_for_deparser_t for_deparser) {
    Digest<station_t>() stations;

    apply {
        if (for_deparser.digest_type == NEW_STATION) {
            stations.pack({ hdr.frame.ethernet.src, meta.qos.key.port });
        }
        packet.emit(hdr);
    }
}

#endif
