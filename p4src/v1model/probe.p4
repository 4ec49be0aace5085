// Answers the controller's probes. BMv2 serves no registers over P4Runtime, so a packet-out reads them
// and returns as a packet-in. It passes between two data packets: what it holds is one instant's state.
#ifndef P4QOS_V1MODEL_PROBE_P4
#define P4QOS_V1MODEL_PROBE_P4

#include "backlog.p4"

// The numbers are those of WRITABLE in _pipeline/probes.py. Each index is cut to its register's size.
control WriteRegister(in probe_h probe) {
    apply {
        if (probe.argument == 0) {
            arrivals.write((bit<32>)probe.index[10:0], probe.value);
        } else if (probe.argument == 1) {
            departures.write((bit<32>)probe.index[10:0], probe.value);
        } else if (probe.argument == 2) {
            departed.write((bit<32>)probe.index[8:0], probe.value);
        } else if (probe.argument == 3) {
            delay_sum_us.write((bit<32>)probe.index[8:0], probe.value);
        } else if (probe.argument == 4) {
            delay_histogram.write((bit<32>)probe.index[12:0], (bit<32>)probe.value);
        }
    }
}

control AnswerProbe(inout headers_t hdr, inout standard_metadata_t std) {
    // A standby can read this, and so notice a primary that has stopped.
    counter(1, CounterType.packets) snapshots;

    action read_switch(out switch_report_h report, in row_t row) {
        report.setValid();
        report.time_us = (bit<64>)std.ingress_global_timestamp;
        refused.read(report.forged_stamps, FORGED_STAMP);
        refused.read(report.forged_probes, FORGED_PROBE);
        refused.read(report.malformed, MALFORMED);
        refused.read(report.unstamped, UNSTAMPED);
        neighbour_frames.read(report.neighbour_frames, (bit<32>)row);
        port_backlog.read(report.port_backlog, (bit<32>)row);
        report.reserved = 0;
        virtual_backlog.read(report.virtual_backlog, (bit<32>)row);
    }

    action read_class(out class_report_h report, in slot_t slot) {
        report.setValid();
        arrivals.read(report.admitted, (bit<32>)(slot ++ ADMITTED));
        arrivals.read(report.weight_drops, (bit<32>)(slot ++ DROPPED_BY_WEIGHT));
        arrivals.read(report.cap_drops, (bit<32>)(slot ++ DROPPED_BY_CAP));
        arrivals.read(report.overflow_drops, (bit<32>)(slot ++ DROPPED_BY_OVERFLOW));
        departures.read(report.sent, (bit<32>)(slot ++ SENT));
        departures.read(report.marked, (bit<32>)(slot ++ MARKED));
        departures.read(report.deadline_drops, (bit<32>)(slot ++ DROPPED_BY_DEADLINE));
        departed.read(report.departed, (bit<32>)slot);
        report.backlog = report.admitted - report.departed;
        delay_sum_us.read(report.delay_sum_us, (bit<32>)slot);
        delay_max_us.read(report.delay_max_us, (bit<32>)slot);
        delay_max_us.write((bit<32>)slot, 0);
    }

    action read_bins(out bins_report_h report, in bit<11> group) {
        report.setValid();
        delay_histogram.read(report.first, (bit<32>)(group ++ 2w0));
        delay_histogram.read(report.second, (bit<32>)(group ++ 2w1));
        delay_histogram.read(report.third, (bit<32>)(group ++ 2w2));
        delay_histogram.read(report.fourth, (bit<32>)(group ++ 2w3));
    }

    apply {
        row_t row = (row_t)hdr.probe.index;
        slot_t slot = (slot_t)hdr.probe.index;
        std.egress_spec = CPU_PORT;
        if (hdr.probe.operation == PROBE_SNAPSHOT) {
            snapshots.count(0);
            read_switch(hdr.switch_report, row);
            if (hdr.probe.argument > 0) { read_class(hdr.class_reports[0], row ++ 3w0); }
            if (hdr.probe.argument > 1) { read_class(hdr.class_reports[1], row ++ 3w1); }
            if (hdr.probe.argument > 2) { read_class(hdr.class_reports[2], row ++ 3w2); }
            if (hdr.probe.argument > 3) { read_class(hdr.class_reports[3], row ++ 3w3); }
            if (hdr.probe.argument > 4) { read_class(hdr.class_reports[4], row ++ 3w4); }
            if (hdr.probe.argument > 5) { read_class(hdr.class_reports[5], row ++ 3w5); }
            if (hdr.probe.argument > 6) { read_class(hdr.class_reports[6], row ++ 3w6); }
            if (hdr.probe.argument > 7) { read_class(hdr.class_reports[7], row ++ 3w7); }
        } else if (hdr.probe.operation == PROBE_HISTOGRAM) {
            read_bins(hdr.bins_reports[0], slot ++ 2w0);
            read_bins(hdr.bins_reports[1], slot ++ 2w1);
            read_bins(hdr.bins_reports[2], slot ++ 2w2);
            read_bins(hdr.bins_reports[3], slot ++ 2w3);
        } else {
            mark_to_drop(std);
            if (hdr.probe.operation == PROBE_WRITE_OFF) {
                LeaveBacklog.apply(slot, hdr.probe.value);
            } else if (hdr.probe.operation == PROBE_WRITE) {
                WriteRegister.apply(hdr.probe);
            }
        }
    }
}

#endif
