// Finds and follows the large flows, after Enqueue has classified and admitted the packet. Reads the
// five-tuple and the stamp. Sends the controller at most one digest, and lets the stamp name the flow.
#ifndef P4QOS_V1MODEL_WATCH_P4
#define P4QOS_V1MODEL_WATCH_P4

#include "filter.p4"
#include "track.p4"

typedef headers_t frame_t;
#include "../../shared/flows/watch.p4"

// Reads glue.report.
control ReportFlow(in headers_t hdr, inout metadata_t meta) {
#define PORTS meta.qos.key.sport ++ meta.qos.key.dport
    apply {
        if (meta.glue.report == FLOW_EVENT) {
            meta.glue.head = meta.flow.serial ++ hdr.stamp.slot ++ (bit<16>)meta.flow.cell;
            digest<flow_event_t>(1, {
                meta.glue.head, meta.flow.bytes ++ meta.flow.packets,
                meta.arrival_us[31:0] ++ meta.flow.rounds[26:0]
                    ++ meta.flow.first_is_new ++ meta.flow.second_is_new ++ meta.flow.signal ++ meta.flow.ecn
            });
        } else {
            meta.glue.head = meta.flow.serial ++ hdr.stamp.slot ++ (bit<16>)meta.qos.key.proto;
            if (meta.glue.report == NEW_IPV4_FLOW) {
                digest<new_ipv4_flow_t>(1, { meta.glue.head, PORTS, hdr.ipv4.src ++ hdr.ipv4.dst });
            } else {
                digest<new_ipv6_flow_t>(1, { meta.glue.head, PORTS, hdr.ipv6.src, hdr.ipv6.dst });
            }
        }
    }
#undef PORTS
}

// The conditions that Tofino's program lacks only save time.
control Watch(inout headers_t hdr, inout metadata_t meta) {
    apply {
        meta.glue.setValid();
        if (meta.glue.is_only_counted == 0) {
            FindFlow.apply(hdr, meta.qos.key, meta.out_port, meta.flow);
            if (meta.flow.has_cell == 1) {
                FollowEcho.apply(hdr.timestamps, meta.flow);
            }
            if (meta.flow.watch.is_on == 1 && meta.is_neighbour == 0 && hdr.stamp.isValid()) {
                HashFlow.apply(hdr, meta);
                Filter.apply(meta.flow, meta.glue);
                if (meta.flow.has_cell == 1) {
                    Track.apply(hdr, meta);
                }
                ChooseReport.apply(hdr, meta.qos.row, meta.flow, meta.glue.report);
                if (meta.glue.report != 0) {
                    ReportFlow.apply(hdr, meta);
                }
            }
        }
    }
}

#endif
