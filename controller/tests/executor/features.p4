// Uses each thing that the executor implements. The first byte of a packet chooses which.
// features.json is: p4c-bm2-ss -o features.json features.p4, less every "source_info".
#include <core.p4>
#include <v1model.p4>

const bit<8> ECHO = 0;
const bit<8> EXACT = 1;
const bit<8> LPM = 2;
const bit<8> TERNARY = 3;
const bit<8> FIXED = 4;
const bit<8> REGISTER = 5;
const bit<8> COUNT = 6;
const bit<8> METER = 7;
const bit<8> HASH = 8;
const bit<8> RANDOM = 9;
const bit<8> DIGEST = 10;
const bit<8> MULTICAST = 11;
const bit<8> CLONE = 12;
const bit<8> EGRESS_CLONE = 13;
const bit<8> RESUBMIT = 14;
const bit<8> RECIRCULATE = 15;
const bit<8> TRUNCATE = 16;
const bit<8> PUSH = 17;
const bit<8> POP = 18;
const bit<8> INDEX = 19;
const bit<8> OPTIONS = 20;
const bit<8> CHECKSUM = 21;
const bit<8> UNION = 22;
const bit<8> ARITHMETIC = 23;
const bit<8> EXIT = 24;
const bit<8> LENGTH = 25;
const bit<8> FOREVER = 26;

error { Unlucky }

header request_h {
    bit<8> feature;
    bit<8> small;
    bit<3> flags;
    bit<128> wide;  // off the byte boundary on purpose
    int<13> delta;
    bit<32> x;
    bit<64> result;
}
header label_h { bit<7> value; bit<1> last; }
header options_h { bit<8> size; varbit<96> data; }
header short_h { bit<8> value; }
header long_h { bit<16> value; }
header_union either_h { short_h narrow; long_h broad; }

struct headers_t {
    request_h request;
    label_h[3] labels;
    options_h options;
    options_h options_copy;
    either_h either;
}
struct metadata_t {
    @field_list(1) bit<8> kept;
    bit<8> lost;
    bit<2> colour;
}
struct notice_t { bit<128> wide; bit<9> port; }

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    state start {
        packet.extract(hdr.request);
        verify(hdr.request.x != 13, error.Unlucky);
        transition select(hdr.request.feature) {
            PUSH .. INDEX: label;
            OPTIONS: options;
            UNION: either;
            default: accept;
        }
    }
    state label {
        packet.extract(hdr.labels.next);
        transition select(hdr.labels.last.last) { 0: label; default: accept; }
    }
    state options {
        packet.extract(hdr.options, (bit<32>)packet.lookahead<bit<8>>());
        transition accept;
    }
    state either {
        packet.advance((bit<32>)hdr.request.flags << 2);
        transition select(hdr.request.small) { 1 &&& 1: narrow; default: broad; }
    }
    state narrow { packet.extract(hdr.either.narrow); transition accept; }
    state broad { packet.extract(hdr.either.broad); transition accept; }
}

control Verify(inout headers_t hdr, inout metadata_t meta) {
    apply {
        verify_checksum(hdr.request.feature == CHECKSUM, { hdr.request.wide }, hdr.request.x, HashAlgorithm.crc32);
    }
}

control Choose(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    register<bit<12>>(4) cells;
    counter(4, CounterType.packets_and_bytes) seen;
    meter(4, MeterType.bytes) rates;
    direct_counter(CounterType.packets_and_bytes) hits;
    direct_meter<bit<2>>(MeterType.packets) hit_rates;

    action answer(bit<64> value) { hdr.request.result = value; }
    action widen(bit<128> value) { hdr.request.wide = value; }
    action colour() {
        hit_rates.read(meta.colour);
        hdr.request.result = (bit<64>)meta.colour;
    }
    table exact_table {
        key = { hdr.request.x : exact; }
        actions = { answer; widen; colour; NoAction; }
        counters = hits;
        meters = hit_rates;
        size = 300;
    }
    table lpm_table {
        key = { hdr.request.wide : lpm; }
        actions = { answer; NoAction; }
    }
    table ternary_table {
        key = {
            hdr.request.small : range;
            hdr.request.wide : ternary;
            hdr.request.x : ternary;
            hdr.request.result : ternary;
            hdr.request.flags : optional;
        }
        actions = { answer; NoAction; }
    }
    table fixed_table {
        key = { hdr.request.small & 0x3f : ternary @name("small"); }
        actions = { answer; }
        const entries = { 1 &&& 1 : answer(1); 2 &&& 2 : answer(2); }
        const default_action = answer(3);
    }

    apply {
        bit<8> feature = hdr.request.feature;
        bit<32> index = (bit<32>)hdr.request.small;
        std.egress_spec = 1;
        if (std.parser_error != error.NoError) {
            std.egress_spec = 2;
            if (std.parser_error == error.PacketTooShort) { std.egress_spec = 3; }
            if (std.parser_error == error.Unlucky) { std.egress_spec = 4; }
        } else if (std.instance_type != 0 && feature != FOREVER) {
            hdr.request.result = std.instance_type ++ (bit<16>)std.packet_length ++ meta.kept ++ meta.lost;
        } else {
            meta.kept = 0xaa;
            meta.lost = 0xbb;
            if (feature == EXACT) {
                if (exact_table.apply().miss) { std.egress_spec = 2; }
            } else if (feature == LPM) {
                lpm_table.apply();
            } else if (feature == TERNARY) {
                switch (ternary_table.apply().action_run) { NoAction: { mark_to_drop(std); } }
            } else if (feature == FIXED) {
                fixed_table.apply();
            } else if (feature == REGISTER) {
                bit<12> cell;
                cells.read(cell, index);
                cells.write(index, cell + (bit<12>)hdr.request.x);
                hdr.request.result = (bit<64>)cell;
            } else if (feature == COUNT) {
                seen.count(index);
            } else if (feature == METER) {
                rates.execute_meter(index, hdr.request.result);
            } else if (feature == HASH) {
#define HASHED(n, algorithm) \
    if (index == n) { hash(hdr.request.result, HashAlgorithm.algorithm, 64w0, { hdr.request.wide, 8w0x5a }, 64w1 << 40); }
                HASHED(0, crc16)
                HASHED(1, crc32)
                HASHED(2, csum16)
                HASHED(3, xor16)
                HASHED(4, identity)
                HASHED(5, crc16_custom)
                HASHED(6, crc32_custom)
                if (index == 7) {
                    hash(hdr.request.result, HashAlgorithm.crc16, 64w100,
                         { hdr.request.flags, hdr.request.x, std.ingress_port }, hdr.request.flags);
                }
            } else if (feature == RANDOM) {
                random(hdr.request.result, 64w10, 64w13);
            } else if (feature == DIGEST) {
                digest<notice_t>(1, { hdr.request.wide, std.ingress_port });
            } else if (feature == MULTICAST) {
                std.mcast_grp = (bit<16>)index;
            } else if (feature == CLONE) {
                hdr.request.x = 0;
                clone_preserving_field_list(CloneType.I2E, index, 1);
            } else if (feature == RESUBMIT) {
                hdr.request.x = 0;
                resubmit_preserving_field_list(1);
            } else if (feature == TRUNCATE) {
                truncate(index + 1);
            } else if (feature == PUSH) {
                hdr.labels.push_front(1);
                hdr.labels[0] = { 0x55, 0 };
            } else if (feature == POP) {
                hdr.labels.pop_front(1);
            } else if (feature == INDEX) {
                bit<8> which = hdr.request.small & 1;
                hdr.labels[which].value = hdr.labels[which].value + 1;
            } else if (feature == OPTIONS) {
                hdr.options_copy = hdr.options;
                hdr.options_copy.size = hdr.options.size + (hdr.request.small & 1);
                if (hdr.options_copy == hdr.options) { std.egress_spec = 5; }
            } else if (feature == CHECKSUM) {
                hdr.request.result = (bit<64>)std.checksum_error;
            } else if (feature == UNION) {
                hdr.either.broad = { 0xbeef };
            } else if (feature == ARITHMETIC) {
                hdr.request.result = hdr.request.result |+| hdr.request.wide[95:32];
                hdr.request.wide = (hdr.request.wide << 7) - (bit<128>)hdr.request.x;
                hdr.request.x = (hdr.request.x >> (hdr.request.small & 63)) * 3;
                hdr.request.delta = (hdr.request.delta >> 2) |-| 13s4000;
            } else if (feature == EXIT) {
                if (index == 1) { exit; }
                hdr.request.result = 1;
            } else if (feature == LENGTH) {
                hdr.labels[0] = { 0x55, 1 };
            }
        }
    }
}

control Finish(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        if (!hdr.request.isValid() || std.parser_error != error.NoError) {
            exit;
        }
        bit<8> feature = hdr.request.feature;
        if (std.instance_type != 0) {
            hdr.request.result = std.instance_type ++ std.egress_rid ++ meta.kept ++ meta.lost;
        } else if (feature == EGRESS_CLONE) {
            hdr.request.x = 0;
            clone_preserving_field_list(CloneType.E2E, (bit<32>)hdr.request.small, 1);
        } else if (feature == FOREVER || (feature == RECIRCULATE && hdr.request.x != 0)) {
            hdr.request.x = 0;
            recirculate_preserving_field_list(1);
        } else if (feature == LENGTH) {
            hdr.request.result = (bit<64>)std.packet_length;
        }
    }
}

control Update(inout headers_t hdr, inout metadata_t meta) {
    apply {
        update_checksum_with_payload(hdr.request.isValid() && hdr.request.feature == CHECKSUM, { hdr.request.wide },
                                     hdr.request.x, HashAlgorithm.csum16);
    }
}

control Deparse(packet_out packet, in headers_t hdr) {
    apply { packet.emit(hdr); }
}

V1Switch(Parse(), Verify(), Choose(), Finish(), Update(), Deparse()) main;
