// All of a pipeline but its ingress control, which is where forwarding goes.
#ifndef P4QOS_TNA_PIPE_P4
#define P4QOS_TNA_PIPE_P4

#include <core.p4>
#if __TARGET_TOFINO__ == 2
#include <t2na.p4>
#else
#include <tna.p4>
#endif

#include "dequeue.p4"
#include "enqueue.p4"
#include "key.p4"
#include "parser.p4"

// The controls rely on metadata starting at zero, and without this the compiler lets fields share bits.
@pa_auto_init_metadata
parser ParseIngress(packet_in packet, out headers_t hdr, out metadata_t meta,
                    out ingress_intrinsic_metadata_t intrinsic) {
    ParseFrame(reads_tcp = true) parse_frame;

    state start {
        packet.extract(intrinsic);
        packet.advance(PORT_METADATA_SIZE);
        parse_frame.apply(packet, hdr.frame);
        transition accept;
    }
}

parser ParseEgress(packet_in packet, out headers_t hdr, out metadata_t meta,
                   out egress_intrinsic_metadata_t intrinsic) {
    ParseFrame(reads_tcp = false) parse_frame;

    state start {
        packet.extract(intrinsic);
        packet.extract(hdr.stamp);
        parse_frame.apply(packet, hdr.frame);
        transition accept;
    }
}

control Egress(inout headers_t hdr, inout metadata_t meta,
               in egress_intrinsic_metadata_t intrinsic,
               in egress_intrinsic_metadata_from_parser_t from_parser,
               inout egress_intrinsic_metadata_for_deparser_t for_deparser,
               inout egress_intrinsic_metadata_for_output_port_t for_port) {
    apply {
        Dequeue.apply(hdr, meta, from_parser, for_deparser);
    }
}

control DeparseEgress(packet_out packet, inout headers_t hdr, in metadata_t meta,
                      in egress_intrinsic_metadata_for_deparser_t for_deparser) {
    Checksum() adjusted;

    apply {
        // RFC 1624, equation 3.
        hdr.frame.ipv4.checksum = adjusted.update({
            meta.change.not_checksum, meta.change.not_word,
            hdr.frame.ipv4.version, hdr.frame.ipv4.ihl, hdr.frame.ipv4.dscp, hdr.frame.ipv4.ecn
        });
        packet.emit(hdr);
    }
}

#endif
