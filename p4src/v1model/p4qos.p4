// p4qos for v1model. A packet for a managed port comes through twice:
//
//   in -> Bridge -> Enqueue -> the port's queues, outside the switch -> Dequeue -> out
#include <core.p4>
#include <v1model.p4>

#include "bridge.p4"
#include "dequeue.p4"
#include "enqueue.p4"
#include "parser.p4"
#include "ports.p4"
#include "probe.p4"

control Qos(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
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
                Bridge.apply(hdr.ethernet, meta, std);
            }
            Enqueue.apply(hdr, meta, std);
        }
    }
}

control KeepChecksums(inout headers_t hdr, inout metadata_t meta) {
    apply {}
}

V1Switch(Parse(), KeepChecksums(), Qos(), ReturnFloodedCopies(), KeepChecksums(), Deparse()) main;
