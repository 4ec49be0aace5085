// One of each thing that P4Runtime can address, for the tests of the server. After a change, in this folder:
//   p4c-bm2-ss --p4runtime-files sampler.p4info.json -o sampler.json sampler.p4
#include <core.p4>
#include <v1model.p4>

const bit<9> CPU_PORT = 510;

@controller_header("packet_out") header packet_out_h { bit<9> port; bit<7> tag; }
@controller_header("packet_in") header packet_in_h { bit<9> port; bit<2> colour; bit<5> result; }
header ethernet_h { bit<48> dst; bit<48> src; bit<16> ether_type; }

struct headers_t { packet_out_h packet_out; packet_in_h packet_in; ethernet_h ethernet; }
struct metadata_t { bit<7> tag; bit<2> colour; bit<5> result; }
struct seen_t { bit<48> src; bit<7> tag; }

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    state start { transition select(std.ingress_port) { CPU_PORT: from_controller; default: ethernet; } }
    state from_controller { packet.extract(hdr.packet_out); meta.tag = hdr.packet_out.tag; transition ethernet; }
    state ethernet { packet.extract(hdr.ethernet); transition accept; }
}

control Sample(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    counter(128, CounterType.packets_and_bytes) by_tag;
    meter(4, MeterType.packets) shared_meter;
    direct_counter(CounterType.packets_and_bytes) hits;
    direct_meter<bit<2>>(MeterType.packets) own_meter;
    register<bit<8>>(4) last_tag;

    action answer(bit<5> result) { meta.result = result; }
    action police(bit<2> index) { shared_meter.execute_meter((bit<32>)index, meta.colour); }
    action police_alone() { own_meter.read(meta.colour); }
    action announce() { digest<seen_t>(1, { hdr.ethernet.src, meta.tag }); }
    action multicast(bit<16> group) { std.mcast_grp = group; }
    action copy(bit<32> session) { clone(CloneType.I2E, session); }
    action send(bit<9> port, bit<1> also_to_controller) {
        std.egress_spec = port;
        std.mcast_grp = (bit<16>)also_to_controller;
    }

    table wire {
        key = { std.ingress_port : exact @name("port"); }
        actions = { send; }
    }
    table exact_tag {
        key = { meta.tag : exact @name("tag"); }
        actions = { answer; police; announce; multicast; copy; }
        counters = hits;
        size = 8;
    }
    table prefix {
        key = { hdr.ethernet.dst : lpm @name("dst"); }
        actions = { answer; NoAction; }
        default_action = NoAction();
    }
    table mixed {
        key = {
            hdr.ethernet.src : ternary @name("src");
            hdr.ethernet.ether_type : range @name("ether_type");
            meta.tag : optional @name("tag");
        }
        actions = { answer; @defaultonly NoAction; }
        const default_action = NoAction();
    }
    table metered {
        key = { meta.tag : exact @name("tag"); }
        actions = { police_alone; }
        meters = own_meter;
    }

    apply {
        std.egress_spec = CPU_PORT;
        if (hdr.packet_out.isValid()) {
            std.egress_spec = hdr.packet_out.port;
            hdr.packet_out.setInvalid();
        }
        by_tag.count((bit<32>)meta.tag);
        last_tag.write(0, (bit<8>)meta.tag);
        wire.apply();
        exact_tag.apply();
        prefix.apply();
        mixed.apply();
        metered.apply();
    }
}

control Label(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        hdr.packet_out.setInvalid();
        if (std.egress_port == CPU_PORT) {
            hdr.packet_in = { std.ingress_port, meta.colour, meta.result | (bit<5>)std.egress_rid };
        }
    }
}

control Keep(inout headers_t hdr, inout metadata_t meta) { apply {} }
control Deparse(packet_out packet, in headers_t hdr) { apply { packet.emit(hdr); } }

V1Switch(Parse(), Keep(), Sample(), Label(), Keep(), Deparse()) main;
