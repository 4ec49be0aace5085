// Answers the controller's probes. BMv2 serves no registers over P4Runtime, so a packet-out reads them
// and returns as a packet-in. It passes between two data packets: what it holds is one instant's state.
#ifndef P4QOS_V1MODEL_PROBE_P4
#define P4QOS_V1MODEL_PROBE_P4

#include "backlog.p4"

// The numbers are those of WRITABLE in _pipeline/probes.py. Each index is cut to its register's size.
control WriteRegister(in probe_h probe, inout work_h work) {
    apply {
        work.cell = (bit<32>)probe.index & (SLOTS * 4 - 1);
        if (probe.argument == 0) {
            arrivals.write(work.cell, probe.value);
        } else if (probe.argument == 1) {
            departures.write(work.cell, probe.value);
        } else if (probe.argument == 2) {
            departed.write(work.slot, probe.value);
        } else if (probe.argument == 3) {
            delay_sum_us.write(work.slot, probe.value);
        } else if (probe.argument == 4) {
            work.bin_cell = (bit<32>)probe.index & (SLOTS * 16 - 1);
            work.bin_count = (bit<32>)probe.value;
            delay_histogram.write(work.bin_cell, work.bin_count);
        } else if (probe.argument == 5) {
            work.flow_cell = (bit<32>)probe.index & (FLOW_CELLS - 1);
            flow_totals.write(work.flow_cell, probe.value);
        } else if (probe.argument == 6) {
            work.connection = (bit<32>)probe.index & (CONNECTIONS - 1);
            flow_echo.write(work.connection, probe.value);
        } else if (probe.argument == 7) {
            work.flow_cell = (bit<32>)probe.index & (FLOW_CELLS - 1);
            work.armed = (bit<32>)probe.value;
            flow_armed.write(work.flow_cell, work.armed);
        }
    }
}

control AnswerProbe(inout headers_t hdr, inout work_h work, inout standard_metadata_t std) {
    // A standby can read this, and so notice a primary that has stopped.
    counter(1, CounterType.packets) snapshots;

    action read_switch() {
        hdr.switch_report.setValid();
        hdr.switch_report.time_us = (bit<64>)std.ingress_global_timestamp;
        refused.read(hdr.switch_report.forged_stamps, FORGED_STAMP);
        refused.read(hdr.switch_report.forged_probes, FORGED_PROBE);
        refused.read(hdr.switch_report.malformed, MALFORMED);
        refused.read(hdr.switch_report.unstamped, UNSTAMPED);
        neighbour_frames.read(hdr.switch_report.neighbour_frames, work.row);
        port_backlog.read(hdr.switch_report.port_backlog, work.row);
        hdr.switch_report.reserved = 0;
        virtual_backlog.read(hdr.switch_report.virtual_backlog, work.row);
    }

    // Steps back one slot, and puts its report in front of those that are there.
    action read_class() {
        hdr.class_reports.push_front(1);
        hdr.class_reports[0].setValid();
        work.slot = work.slot - 1;
        work.cell = work.slot << 2;
        arrivals.read(hdr.class_reports[0].admitted, work.cell);
        departures.read(hdr.class_reports[0].sent, work.cell);
        work.cell = work.cell + 1;
        arrivals.read(hdr.class_reports[0].weight_drops, work.cell);
        departures.read(hdr.class_reports[0].marked, work.cell);
        work.cell = work.cell + 1;
        arrivals.read(hdr.class_reports[0].cap_drops, work.cell);
        departures.read(hdr.class_reports[0].deadline_drops, work.cell);
        work.cell = work.cell + 1;
        arrivals.read(hdr.class_reports[0].overflow_drops, work.cell);
        departed.read(hdr.class_reports[0].departed, work.slot);
        delay_sum_us.read(hdr.class_reports[0].delay_sum_us, work.slot);
        flow_time_us.read(hdr.class_reports[0].flow_time_us, work.slot);
        guard_tcp_packets.read(hdr.class_reports[0].tcp_packets, work.slot);
        hdr.class_reports[0].backlog = hdr.class_reports[0].admitted - hdr.class_reports[0].departed;
        hdr.class_reports[0].padding = 0;
        delay_max_us.read(hdr.class_reports[0].delay_max_us, work.slot);
        delay_max_us.write(work.slot, 0);
    }

    action read_histogram() {
        hdr.histogram_report.setValid();
        work.bin_cell = work.slot << 4;
        delay_histogram.read(hdr.histogram_report.bin0, work.bin_cell); work.bin_cell = work.bin_cell + 1;
        delay_histogram.read(hdr.histogram_report.bin1, work.bin_cell); work.bin_cell = work.bin_cell + 1;
        delay_histogram.read(hdr.histogram_report.bin2, work.bin_cell); work.bin_cell = work.bin_cell + 1;
        delay_histogram.read(hdr.histogram_report.bin3, work.bin_cell); work.bin_cell = work.bin_cell + 1;
        delay_histogram.read(hdr.histogram_report.bin4, work.bin_cell); work.bin_cell = work.bin_cell + 1;
        delay_histogram.read(hdr.histogram_report.bin5, work.bin_cell); work.bin_cell = work.bin_cell + 1;
        delay_histogram.read(hdr.histogram_report.bin6, work.bin_cell); work.bin_cell = work.bin_cell + 1;
        delay_histogram.read(hdr.histogram_report.bin7, work.bin_cell); work.bin_cell = work.bin_cell + 1;
        delay_histogram.read(hdr.histogram_report.bin8, work.bin_cell); work.bin_cell = work.bin_cell + 1;
        delay_histogram.read(hdr.histogram_report.bin9, work.bin_cell); work.bin_cell = work.bin_cell + 1;
        delay_histogram.read(hdr.histogram_report.bin10, work.bin_cell); work.bin_cell = work.bin_cell + 1;
        delay_histogram.read(hdr.histogram_report.bin11, work.bin_cell); work.bin_cell = work.bin_cell + 1;
        delay_histogram.read(hdr.histogram_report.bin12, work.bin_cell); work.bin_cell = work.bin_cell + 1;
        delay_histogram.read(hdr.histogram_report.bin13, work.bin_cell); work.bin_cell = work.bin_cell + 1;
        delay_histogram.read(hdr.histogram_report.bin14, work.bin_cell); work.bin_cell = work.bin_cell + 1;
        delay_histogram.read(hdr.histogram_report.bin15, work.bin_cell);
    }

    action read_pipe() {
        hdr.pipe_report.setValid();
        work.row = (bit<32>)hdr.probe.index & (ROWS - 1);
        work.pipe_row = (bit<32>)(hdr.probe.argument[1:0] ++ (row_t)work.row);
        work.pipe_slot = (bit<32>)hdr.probe.argument[1:0] << PIPE_SHIFT | work.row << 3;
        virtual_backlog.read(hdr.pipe_report.virtual_backlog, work.pipe_row);
        offered_bytes.read(hdr.pipe_report.offered0, work.pipe_slot); work.pipe_slot = work.pipe_slot + 1;
        offered_bytes.read(hdr.pipe_report.offered1, work.pipe_slot); work.pipe_slot = work.pipe_slot + 1;
        offered_bytes.read(hdr.pipe_report.offered2, work.pipe_slot); work.pipe_slot = work.pipe_slot + 1;
        offered_bytes.read(hdr.pipe_report.offered3, work.pipe_slot); work.pipe_slot = work.pipe_slot + 1;
        offered_bytes.read(hdr.pipe_report.offered4, work.pipe_slot); work.pipe_slot = work.pipe_slot + 1;
        offered_bytes.read(hdr.pipe_report.offered5, work.pipe_slot); work.pipe_slot = work.pipe_slot + 1;
        offered_bytes.read(hdr.pipe_report.offered6, work.pipe_slot); work.pipe_slot = work.pipe_slot + 1;
        offered_bytes.read(hdr.pipe_report.offered7, work.pipe_slot);
    }

    apply {
        std.egress_spec = CPU_PORT;
        work.slot = (bit<32>)hdr.probe.index & (SLOTS - 1);
        if (hdr.probe.operation == PROBE_SNAPSHOT) {
            snapshots.count(0);
            work.row = (bit<32>)hdr.probe.index & (ROWS - 1);
            read_switch();
            work.slot = (work.row << 3) + (hdr.probe.argument < 8 ? (bit<32>)hdr.probe.argument : 8);
            if (hdr.probe.argument > 0) { read_class(); }
            if (hdr.probe.argument > 1) { read_class(); }
            if (hdr.probe.argument > 2) { read_class(); }
            if (hdr.probe.argument > 3) { read_class(); }
            if (hdr.probe.argument > 4) { read_class(); }
            if (hdr.probe.argument > 5) { read_class(); }
            if (hdr.probe.argument > 6) { read_class(); }
            if (hdr.probe.argument > 7) { read_class(); }
        } else if (hdr.probe.operation == PROBE_HISTOGRAM) {
            read_histogram();
        } else if (hdr.probe.operation == PROBE_PIPE) {
            read_pipe();
        } else {
            mark_to_drop(std);
            if (hdr.probe.operation == PROBE_WRITE_OFF) {
                LeaveBacklog.apply(work, hdr.probe.value);
            } else if (hdr.probe.operation == PROBE_WRITE) {
                WriteRegister.apply(hdr.probe, work);
            }
        }
    }
}

#endif
