// The router with p4qos's guarantees on its outputs, for v1model. What it has no route for, such as ARP,
// is bridged.
#include <core.p4>
#include <v1model.p4>

#include "../v1model/bridge.p4"
#include "../v1model/dequeue.p4"
#include "../v1model/enqueue.p4"
#include "../v1model/parser.p4"
#include "../v1model/ports.p4"
#include "../v1model/probe.p4"
#include "route.p4"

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
