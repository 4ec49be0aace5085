// The profile for `heavy_hitters` and `marking`: p4qos.p4, with the large flows found, followed and marked.
#include "pipe.p4"

#include "bridge.p4"
#include "filter.p4"
#include "flow_print.p4"
#include "track.p4"
#include "watch.p4"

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
            FindFlow.apply(hdr.frame, meta.qos.key, out_port, meta.flow);
            FollowEcho.apply(hdr.frame.timestamps, meta.flow);
            if (meta.is_managed == 1) {
                MeasureFlow.apply(hdr.frame, meta.flow);
                SelectQueue.apply(hdr, meta, for_tm);
                Filter.apply(meta.flow);
                Admit.apply(hdr, meta, for_deparser);
                Track.apply(hdr, meta, out_port);
                ReportFlow.apply(hdr.frame, meta.qos.row, meta.flow, for_deparser);
            }
        }
    }
}

control DeparseFlows(packet_out packet, inout headers_t hdr, in metadata_t meta,
                     in ingress_intrinsic_metadata_for_deparser_t for_deparser) {
    Digest<station_t>() stations;
    Digest<flow_event_t>() flow_events;
    Digest<new_ipv4_flow_t>() new_ipv4_flows;
    Digest<new_ipv6_flow_t>() new_ipv6_flows;

    apply {
        if (for_deparser.digest_type == NEW_STATION) {
            stations.pack({ hdr.frame.ethernet.src, meta.qos.key.port });
        } else if (for_deparser.digest_type == FLOW_EVENT) {
            flow_events.pack({
                meta.flow.serial, hdr.stamp.slot, meta.flow.cell, hdr.stamp.arrival_us,
                meta.flow.packets, meta.flow.bytes, meta.flow.rounds,
                meta.flow.first_is_new, meta.flow.second_is_new, meta.flow.signal, meta.flow.ecn
            });
        } else if (for_deparser.digest_type == NEW_IPV4_FLOW) {
            new_ipv4_flows.pack({
                meta.flow.serial, hdr.stamp.slot, hdr.frame.ipv4.src, hdr.frame.ipv4.dst,
                meta.qos.key.proto, meta.qos.key.sport, meta.qos.key.dport
            });
        } else if (for_deparser.digest_type == NEW_IPV6_FLOW) {
            new_ipv6_flows.pack({
                meta.flow.serial, hdr.stamp.slot, hdr.frame.ipv6.src, hdr.frame.ipv6.dst,
                meta.qos.key.proto, meta.qos.key.sport, meta.qos.key.dport
            });
        }
        packet.emit(hdr);
    }
}

control MarkingEgress(inout headers_t hdr, inout metadata_t meta,
                      in egress_intrinsic_metadata_t intrinsic,
                      in egress_intrinsic_metadata_from_parser_t from_parser,
                      inout egress_intrinsic_metadata_for_deparser_t for_deparser,
                      inout egress_intrinsic_metadata_for_output_port_t for_port) {
    apply {
        TakeMark.apply(hdr.stamp);
        Dequeue.apply(hdr, meta, from_parser, for_deparser);
    }
}

Pipeline(ParseIngress(), Ingress(), DeparseFlows(), ParseEgress(), MarkingEgress(), DeparseEgress()) pipe;

Switch(pipe) main;
