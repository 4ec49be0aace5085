// The least that two passes can cost: the yardstick for `p4qos bench overhead`. It has no table and no
// state. A frame from port 1 goes into the loop, and a frame from the loop goes to port 2.
#include <core.p4>
#include <v1model.p4>

const bit<9> SENDER = 1;
const bit<9> RECEIVER = 2;
const bit<9> LOOP_OUT = 102;

header ethernet_h {
    bit<48> dst;
    bit<48> src;
    bit<16> ether_type;
}

struct headers_t {
    ethernet_h ethernet;
}

struct metadata_t {}

parser Parse(packet_in packet, out headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    state start {
        packet.extract(hdr.ethernet);
        transition accept;
    }
}

control Forward(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {
        std.egress_spec = std.ingress_port == SENDER ? LOOP_OUT : RECEIVER;
    }
}

control PassOn(inout headers_t hdr, inout metadata_t meta, inout standard_metadata_t std) {
    apply {}
}

control KeepChecksums(inout headers_t hdr, inout metadata_t meta) {
    apply {}
}

control Deparse(packet_out packet, in headers_t hdr) {
    apply {
        packet.emit(hdr);
    }
}

V1Switch(Parse(), KeepChecksums(), Forward(), PassOn(), KeepChecksums(), Deparse()) main;
