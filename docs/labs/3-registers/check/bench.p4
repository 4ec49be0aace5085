// The two controls of measure.p4 alone, which compile several times faster than the whole switch.
// A frame describes one packet, and comes back with the sequence that CountArrival gave it.
#include <core.p4>
#include <v1model.p4>
#include <v1model/registers.p4>

#include "measure.p4"

header described_h {
    bit<16> slot;
    bit<16> fate;
    bit<32> delay_us;
    bit<64> frame;
    bit<64> sequence;
}

struct bench_headers_t {
    described_h packet;
}

struct bench_t {
    qos_t qos;
    work_h work;
    stamp_h stamp;
}

parser Read(packet_in frame, out bench_headers_t hdr, inout bench_t meta, inout standard_metadata_t std) {
    state start {
        frame.extract(hdr.packet);
        transition accept;
    }
}

control Measure(inout bench_headers_t hdr, inout bench_t meta, inout standard_metadata_t std) {
    apply {
        meta.work.setValid();
        meta.stamp.setValid();
        meta.qos.slot = (slot_t)hdr.packet.slot;
        meta.qos.fate = (bit<2>)hdr.packet.fate;
        meta.work.slot = (bit<32>)hdr.packet.slot;
        meta.work.frame = hdr.packet.frame;
        CountArrival.apply(meta.qos, meta.work, meta.stamp);
        hdr.packet.sequence = meta.stamp.sequence;
        if (hdr.packet.fate == 0) {
            meta.qos.delay_us = hdr.packet.delay_us;
            RecordDelay.apply(meta.qos, meta.work);
        }
        std.egress_spec = 1;
    }
}

control NoChecksum(inout bench_headers_t hdr, inout bench_t meta) {
    apply {}
}

control NoEgress(inout bench_headers_t hdr, inout bench_t meta, inout standard_metadata_t std) {
    apply {}
}

control Write(packet_out frame, in bench_headers_t hdr) {
    apply {
        frame.emit(hdr.packet);
    }
}

V1Switch(Read(), NoChecksum(), Measure(), NoEgress(), NoChecksum(), Write()) main;
