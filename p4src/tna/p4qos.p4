// p4qos for Tofino 1 and 2. A packet comes through once:
//
//   in -> Bridge -> Enqueue -> the traffic manager -> Dequeue -> out
#include "pipe.p4"

#include "bridge.p4"

control Ingress(inout headers_t hdr, inout metadata_t meta,
                in ingress_intrinsic_metadata_t intrinsic,
                in ingress_intrinsic_metadata_from_parser_t from_parser,
                inout ingress_intrinsic_metadata_for_deparser_t for_deparser,
                inout ingress_intrinsic_metadata_for_tm_t for_tm) {
    PortId_t out_port;

    apply {
        ReadKey.apply(hdr.frame, intrinsic.ingress_port, meta.qos);
        Bridge.apply(hdr.frame.ethernet, intrinsic.ingress_port, out_port, for_deparser, for_tm);
        if (out_port == intrinsic.ingress_port) {
            DropAsHeard.apply(for_deparser);
        } else {
            Enqueue.apply(hdr, meta, out_port, from_parser, for_deparser, for_tm);
        }
    }
}

Pipeline(ParseIngress(), Ingress(), DeparseBridge(), ParseEgress(), Egress(), DeparseEgress()) pipe;

Switch(pipe) main;
