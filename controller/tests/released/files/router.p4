// A user's router with p4qos's guarantees on its outputs.
#include <core.p4>
#include <v1model.p4>

#include <v1model/bridge.p4>
#include <v1model/dequeue.p4>
#include <v1model/enqueue.p4>
#include <v1model/parser.p4>
#include <v1model/ports.p4>
#include <v1model/probe.p4>

const bit<9> NO_ROUTE = 511;

control Route(inout ethernet_h ethernet, in ipv4_h ipv4, out bit<9> out_port) {
    action next_hop(bit<9> port, bit<48> address) {
        out_port = port;
        ethernet.dst = address;
    }

    action no_route() {
        out_port = NO_ROUTE;
    }

    table routes {
        key = {
            ipv4.isValid() : exact;
            ipv4.dst : ternary;  // Tofino's compiler takes no constant entries for `lpm`
        }
        actions = { next_hop; no_route; }
        const entries = {
            (true, 0x0a000001 &&& 0xffffffff) : next_hop(1, 0x020000000001);
            (true, 0x0a000002 &&& 0xffffffff) : next_hop(2, 0x020000000002);
            (true, 0x0a000000 &&& 0xffffff00) : next_hop(3, 0x020000000003);
        }
        const default_action = no_route();
    }

    apply {
        routes.apply();
    }
}

control Router(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        bool is_flooded_copy = std.instance_type == INSTANCE_RECIRCULATED;
        if (!is_flooded_copy) {
            meta.in_port = std.ingress_port;
            meta.arrival_us = std.ingress_global_timestamp;
        }
        CheckPort.apply(hdr, meta, std);

        if (hdr.stamp.isValid()) {
            Dequeue.apply(hdr, meta, std);
        } else if (hdr.probe.isValid()) {
            AnswerProbe.apply(hdr, meta.work, std);
        } else {
            if (!is_flooded_copy) {
                Route.apply(hdr.ethernet, hdr.ipv4, meta.out_port);
                if (meta.out_port == NO_ROUTE) {
                    Bridge.apply(hdr.ethernet, meta, std);
                }
            }
            Enqueue.apply(hdr, meta, std);
        }
    }
}

control KeepChecksums(inout headers_t hdr, inout metadata_t meta) {
    apply {}
}

V1Switch(Parse(), KeepChecksums(), Router(), ReturnFloodedCopies(), KeepChecksums(), Deparse()) main;
