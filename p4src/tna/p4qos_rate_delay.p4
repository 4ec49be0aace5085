// The profile for `service: rate-delay`: p4qos.p4, with every flow counted and held to its limit.
#include "pipe.p4"

#include "bridge.p4"
#include "flow_count.p4"
#include "flow_print.p4"

control Ingress(inout headers_t hdr, inout metadata_t meta,
                in ingress_intrinsic_metadata_t intrinsic,
                in ingress_intrinsic_metadata_from_parser_t from_parser,
                inout ingress_intrinsic_metadata_for_deparser_t for_deparser,
                inout ingress_intrinsic_metadata_for_tm_t for_tm) {
    PortId_t out_port;

    apply {
        OpenStamp.apply(hdr.stamp, from_parser);
        ReadKey.apply(hdr.frame, intrinsic.ingress_port, meta.qos);
        Bridge.apply(hdr.frame.ethernet, intrinsic.ingress_port, out_port, for_deparser, for_tm);
        if (out_port == intrinsic.ingress_port) {
            DropAsHeard.apply(for_deparser);
        } else {
            FindPort.apply(hdr.stamp, meta, out_port, from_parser, for_deparser);
            PrintFlow.apply(hdr.frame, meta.qos.key, meta.flow);
            if (meta.is_managed == 1) {
                MeasureFlow.apply(hdr.frame, meta.flow);
                SelectQueue.apply(hdr, meta, for_tm);
                CountFlows.apply(hdr.stamp.arrival_us, meta.flow, meta.qos);
                Admit.apply(hdr, meta, for_deparser);
            }
        }
    }
}

Pipeline(ParseIngress(), Ingress(), DeparseBridge(), ParseEgress(), Egress(), DeparseEgress()) pipe;

Switch(pipe) main;
