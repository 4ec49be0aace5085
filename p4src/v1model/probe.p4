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
            work.step.word = (bit<32>)probe.value;
            delay_histogram.write(work.bin_cell, work.step.word);
        } else if (probe.argument == 5) {
            work.step.index = (bit<32>)probe.index & (FLOW_CELLS - 1);
            work.step.word = (bit<32>)probe.value;
            flow_packets.write(work.step.index, work.step.word);
        } else if (probe.argument == 6) {
            work.step.index = (bit<32>)probe.index & (CONNECTIONS - 1);
            flow_echo.write(work.step.index, probe.value);
        } else if (probe.argument == 7) {
            work.step.index = (bit<32>)probe.index & (FLOW_CELLS - 1);
            work.step.word = (bit<32>)probe.value;
            flow_armed.write(work.step.index, work.step.word);
        } else if (probe.argument == 8) {  // in every pipe, as on Tofino
            work.step.word = (bit<32>)probe.value;
            drop_account.write(work.slot, work.step.word);
            drop_account.write(work.slot | 1 << PIPE_SHIFT, work.step.word);
            drop_account.write(work.slot | 2 << PIPE_SHIFT, work.step.word);
            drop_account.write(work.slot | 3 << PIPE_SHIFT, work.step.word);
        }
    }
}

// Reads work.slot, and steps to the next.
#define READ_CLASS(report)                                 \
    work.cell = work.slot << 2;                            \
    arrivals.read(report.admitted, work.cell);             \
    departures.read(report.sent, work.cell);               \
    work.cell = work.cell + 1;                             \
    arrivals.read(report.weight_drops, work.cell);         \
    departures.read(report.marked, work.cell);             \
    work.cell = work.cell + 1;                             \
    arrivals.read(report.cap_drops, work.cell);            \
    departures.read(report.deadline_drops, work.cell);     \
    work.cell = work.cell + 1;                             \
    arrivals.read(report.overflow_drops, work.cell);       \
    policed.read(report.policed_drops, work.slot);         \
    departed.read(report.departed, work.slot);             \
    delay_sum_us.read(report.delay_sum_us, work.slot);     \
    flow_time_us.read(report.flow_time_us, work.slot);     \
    guard_tcp_packets.read(report.tcp_packets, work.slot); \
    surcharges.read(report.surcharges, work.slot);         \
    report.backlog = report.admitted - report.departed;    \
    report.padding = 0;                                    \
    delay_max_us.read(report.delay_max_us, work.slot);     \
    delay_max_us.write(work.slot, 0);                      \
    work.slot = work.slot + 1;

#define READ_TWO(reports) reports.setValid(); READ_CLASS(reports.a) READ_CLASS(reports.b)
#define READ_FOUR(reports) READ_TWO(reports) READ_CLASS(reports.c) READ_CLASS(reports.d)
#define READ_EIGHT(reports) \
    READ_FOUR(reports) READ_CLASS(reports.e) READ_CLASS(reports.f) READ_CLASS(reports.g) READ_CLASS(reports.h)
#define READ_ONE(report) report.setValid(); READ_CLASS(report.a)
#define WANTS(count) (hdr.probe.argument >= 16 || hdr.probe.argument & count != 0)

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
        work.step.index = (bit<32>)(hdr.probe.argument[1:0] ++ (row_t)work.row);
        virtual_backlog.read(hdr.pipe_report.virtual_backlog, work.step.index);
        work.step.index = (bit<32>)hdr.probe.argument[1:0] << PIPE_SHIFT | work.row << 3;
        offered_bytes.read(hdr.pipe_report.offered0, work.step.index); work.step.index = work.step.index + 1;
        offered_bytes.read(hdr.pipe_report.offered1, work.step.index); work.step.index = work.step.index + 1;
        offered_bytes.read(hdr.pipe_report.offered2, work.step.index); work.step.index = work.step.index + 1;
        offered_bytes.read(hdr.pipe_report.offered3, work.step.index); work.step.index = work.step.index + 1;
        offered_bytes.read(hdr.pipe_report.offered4, work.step.index); work.step.index = work.step.index + 1;
        offered_bytes.read(hdr.pipe_report.offered5, work.step.index); work.step.index = work.step.index + 1;
        offered_bytes.read(hdr.pipe_report.offered6, work.step.index); work.step.index = work.step.index + 1;
        offered_bytes.read(hdr.pipe_report.offered7, work.step.index);
    }

    apply {
        std.egress_spec = CPU_PORT;
        work.slot = (bit<32>)hdr.probe.index & (SLOTS - 1);
        if (hdr.probe.operation == PROBE_SNAPSHOT) {
            snapshots.count(0);
            work.row = (bit<32>)hdr.probe.index & (ROWS - 1);
            read_switch();
            work.slot = work.row << 3;
            if (hdr.probe.argument >= 8) {
                READ_EIGHT(hdr.eight_classes)
                work.slot = work.row << 3 | BANK_SLOTS;
            }
            if (WANTS(4)) { READ_FOUR(hdr.four_classes) }
            if (WANTS(2)) { READ_TWO(hdr.two_classes) }
            if (WANTS(1)) { READ_ONE(hdr.one_class) }
            if (hdr.probe.argument >= 16) { READ_ONE(hdr.sixteenth_class) }
        } else if (hdr.probe.operation == PROBE_HISTOGRAM) {
            read_histogram();
        } else if (hdr.probe.operation == PROBE_PIPE) {
            read_pipe();
        } else {
            mark_to_drop(std);
            if (hdr.probe.operation == PROBE_WRITE_OFF) {
                LeaveBacklog.apply(work, hdr.probe.value);
                l_admitted.read(work.count, work.slot);
                l_departed.write(work.slot, work.count);
            } else if (hdr.probe.operation == PROBE_WRITE) {
                WriteRegister.apply(hdr.probe, work);
            }
        }
    }
}

#endif
