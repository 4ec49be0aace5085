// Reads the Ethernet addresses. Writes meta.out_port, or floods. This is all the forwarding there is,
// and the QoS controls know nothing of it.
#ifndef P4QOS_V1MODEL_BRIDGE_P4
#define P4QOS_V1MODEL_BRIDGE_P4

#include "headers.p4"

const bit<16> FLOOD_GROUP = 1;
const bit<32> INSTANCE_RECIRCULATED = 4;
const bit<32> INSTANCE_REPLICATED = 5;

struct station_t {
    bit<48> address;
    bit<9> port;
}

control Bridge(in ethernet_h ethernet, inout metadata_t meta, inout standard_metadata_t std) {
    counter(1, CounterType.packets) filtered;

    action announce() {
        digest<station_t>(1, { ethernet.src, meta.in_port });
    }

    table known_station {
        key = {
            ethernet.src : exact @name("address");
            meta.in_port : exact @name("port");
        }
        actions = { NoAction; @defaultonly announce; }
        const default_action = announce();
        size = 4096;
    }

    action forward_to(bit<9> port) {
        meta.out_port = port;
    }

    action flood() {
        std.mcast_grp = FLOOD_GROUP;
        exit;
    }

    table forward {
        key = { ethernet.dst : exact @name("address"); }
        actions = { forward_to; @defaultonly flood; }
        const default_action = flood();
        size = 4096;
    }

    apply {
        if (meta.learns == 1) {
            known_station.apply();
        }
        forward.apply();
        if (meta.out_port == meta.in_port) {  // the station has heard the frame already
            filtered.count(0);
            mark_to_drop(std);
            exit;
        }
    }
}

// Each copy of a flooded frame starts again with its port chosen, so that it queues like any other.
control ReturnFloodedCopies(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        if (std.instance_type == INSTANCE_REPLICATED) {
            if (std.egress_port == meta.in_port) {
                mark_to_drop(std);
            } else {
                meta.out_port = std.egress_port;
                recirculate_preserving_field_list(KEPT_WHEN_FLOODED);
            }
        }
    }
}

#endif
