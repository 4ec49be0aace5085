// The router with p4qos's guarantees on its outputs, for Tofino.
#include "../tna/pipe.p4"
#include "route.p4"

control Ingress(inout headers_t hdr, inout metadata_t meta,
                in ingress_intrinsic_metadata_t intrinsic,
                in ingress_intrinsic_metadata_from_parser_t from_parser,
                inout ingress_intrinsic_metadata_for_deparser_t for_deparser,
                inout ingress_intrinsic_metadata_for_tm_t for_tm) {
    PortId_t out_port;

    apply {
        ReadKey.apply(hdr.frame, intrinsic.ingress_port, meta.qos);
        Route.apply(hdr.frame.ethernet, hdr.frame.ipv4, out_port);
        if (out_port == NO_ROUTE) {
            for_deparser.drop_ctl = 1;
        } else {
            for_tm.ucast_egress_port = out_port;
            Enqueue.apply(hdr, meta, out_port, from_parser, for_deparser, for_tm);
        }
    }
}

control DeparseIngress(packet_out packet, inout headers_t hdr, in metadata_t meta,
                       in ingress_intrinsic_metadata_for_deparser_t for_deparser) {
    apply {
        packet.emit(hdr);
    }
}

Pipeline(ParseIngress(), Ingress(), DeparseIngress(), ParseEgress(), Egress(), DeparseEgress()) pipe;

Switch(pipe) main;
