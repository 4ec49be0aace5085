// Finds and follows the large flows, after Enqueue has classified and admitted the packet. Reads the
// five-tuple and the stamp. Sends the controller at most one digest, and lets the stamp name the flow.
#ifndef P4QOS_V1MODEL_WATCH_P4
#define P4QOS_V1MODEL_WATCH_P4

#include "filter.p4"
#include "track.p4"

// Reads flow.events. The largest flows reach the threshold first, so they are the ones within the budget.
control ReportFlow(in headers_t hdr, inout metadata_t meta) {
    register<bit<32>>(1) flow_serial;
    register<bit<32>>(ROWS) budget_salt;
    register<bit<32>>(ROWS) budget_spent;

    apply {
        flow_serial.read(meta.flow.serial, 0);
        meta.flow.serial = meta.flow.serial + 1;
        flow_serial.write(0, meta.flow.serial);

        if (meta.flow.is_tracked == 1) {
            meta.flow.head = meta.flow.serial ++ hdr.stamp.slot ++ (bit<16>)meta.flow.cell;
            digest<flow_event_t>(1, {
                meta.flow.head, meta.flow.total,
                meta.flow.time_us ++ (bit<16>)meta.flow.rounds ++ meta.flow.events ++ (bit<8>)meta.ecn
            });
        } else {
            budget_salt.read(meta.flow.budget_salt, meta.work.row);
            budget_spent.read(meta.flow.spent, meta.work.row);
            if (meta.flow.budget_salt != meta.flow.salt) {
                budget_salt.write(meta.work.row, meta.flow.salt);
                meta.flow.spent = 0;
            }
            if (meta.flow.spent < meta.flow.budget) {
                meta.flow.spent = meta.flow.spent + 1;
                budget_spent.write(meta.work.row, meta.flow.spent);
                meta.flow.head = meta.flow.serial ++ hdr.stamp.slot ++ (bit<16>)meta.qos.key.proto;
                meta.flow.ports = meta.qos.key.sport ++ meta.qos.key.dport;
                if (hdr.ipv4.isValid()) {
                    digest<new_ipv4_flow_t>(1, { meta.flow.head, meta.flow.ports, hdr.ipv4.src ++ hdr.ipv4.dst });
                } else {
                    digest<new_ipv6_flow_t>(1, { meta.flow.head, meta.flow.ports, hdr.ipv6.src, hdr.ipv6.dst });
                }
            }
        }
    }
}

control Watch(inout headers_t hdr, inout metadata_t meta) {
    // The controller writes this entry again at the start of each period.
    action set_filter(bit<1> is_serial, bit<8> stages, bit<32> first_bucket, bit<32> buckets,
                      bit<32> threshold, bit<32> base, bit<32> salt, bit<32> budget, bit<1> marks) {
        meta.flow.is_serial = is_serial;
        meta.flow.stages = stages;
        meta.flow.first_bucket = first_bucket;
        meta.flow.buckets = buckets;
        meta.flow.threshold = threshold;
        meta.flow.base = base;
        meta.flow.salt = salt;
        meta.flow.budget = budget;
        meta.flow.marks = marks;
    }

    table watch {
        key = { meta.out_port : exact @name("port"); }
        actions = { set_filter; @defaultonly NoAction; }
        const default_action = NoAction();
        size = ROWS;
    }

    // `port` is where the flow is heavy. With a `gap_us`, its rounds go by gaps and not by timestamps.
    action track(cell_t cell, bit<9> port, bit<32> gap_us) {
        meta.flow.cell = (bit<32>)cell;
        meta.flow.is_tracked = (bit<1>)(port == meta.out_port);
        meta.flow.gap_us = gap_us;
    }

    action pass_by() {
        meta.flow.cell = FLOW_CELLS;
        meta.flow.is_tracked = 0;
    }

    table tracked_ipv4 {
        key = {
            hdr.ipv4.src : exact @name("src");
            hdr.ipv4.dst : exact @name("dst");
            meta.qos.key.proto : exact @name("proto");
            meta.qos.key.sport : exact @name("sport");
            meta.qos.key.dport : exact @name("dport");
        }
        actions = { track; @defaultonly pass_by; }
        const default_action = pass_by();
        size = 2 * FLOW_CELLS;  // a newcomer is written before the flow that it replaces is deleted
    }

    table tracked_ipv6 {
        key = {
            hdr.ipv6.src : exact @name("src");
            hdr.ipv6.dst : exact @name("dst");
            meta.qos.key.proto : exact @name("proto");
            meta.qos.key.sport : exact @name("sport");
            meta.qos.key.dport : exact @name("dport");
        }
        actions = { track; @defaultonly pass_by; }
        const default_action = pass_by();
        size = 2 * FLOW_CELLS;
    }

    apply {
        meta.flow.events = 0;
        meta.flow.opens = 0;
        meta.flow.rounds = 0;
        if (hdr.ipv4.isValid()) {
            tracked_ipv4.apply();
        } else {
            tracked_ipv6.apply();
        }
        if (meta.flow.cell != FLOW_CELLS && hdr.timestamps.isValid()
                && hdr.timestamps.layout == TIMESTAMPS_FIRST) {
            FollowEcho.apply(hdr.timestamps, meta.flow);
        }

        if (meta.is_neighbour == 0 && hdr.stamp.isValid()) {
            if (watch.apply().hit) {
                meta.flow.size = meta.work.frame[63:32];
                HashFlow.apply(hdr, meta);
                Filter.apply(meta.flow);
                if (meta.flow.is_tracked == 1) {
                    Track.apply(hdr, meta);
                }
                if (meta.flow.events != 0) {
                    ReportFlow.apply(hdr, meta);
                }
            }
        }
    }
}

#endif
