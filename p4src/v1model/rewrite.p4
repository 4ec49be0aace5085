// Sets the DSCP or CE. The IPv4 checksum is adjusted, not recomputed, so a corrupt header stays corrupt.
//
// It changes the first IP header, and no label. In a tunnel that is the outer one, whose marks the far end
// passes inwards (RFC 6040). No checksum of UDP, GRE or an inner header covers these bits.
#ifndef P4QOS_V1MODEL_REWRITE_P4
#define P4QOS_V1MODEL_REWRITE_P4

#include "headers.p4"

// For a frame with labels. Writes meta.is_doubtful, and then clears meta.ecn so that nothing marks it.
//
// What starts like IP may be an Ethernet pseudowire without a control word, whose addresses a rewrite would
// damage. So its length must agree with the frame's, but for tags, labels, padding and a trailer.
control DoubtLabelledIp(in headers_t hdr, inout metadata_t meta, in bit<32> frame_bytes) {
    const bit<32> LEAST_AROUND_IP = 18;
    const bit<32> MOST_MORE_AROUND_IP = 60;

    apply {
        if (hdr.ipv4.isValid()) {
            meta.is_doubtful = (bit<1>)(
                frame_bytes - (bit<32>)hdr.ipv4.total_length - LEAST_AROUND_IP > MOST_MORE_AROUND_IP);
        } else if (hdr.ipv6.isValid()) {
            meta.is_doubtful = (bit<1>)(
                frame_bytes - (bit<32>)hdr.ipv6.payload_length - 40 - LEAST_AROUND_IP > MOST_MORE_AROUND_IP);
        }
        if (meta.is_doubtful == 1) {
            meta.ecn = ECN_NOT_ECT;
        }
    }
}

// A header, so that other packets do not pay to clear it.
header rewrite_work_h {
    bit<8> before;
    bit<8> after;
    bit<32> sum;
}

control Rewrite(inout ipv4_h ipv4, inout ipv6_h ipv6, in bit<6> dscp, in bit<2> ecn_bits_to_set) {
    apply {
        if (ipv4.isValid()) {
            rewrite_work_h own = { ipv4.dscp ++ ipv4.ecn, dscp ++ (ipv4.ecn | ecn_bits_to_set), 0 };
            if (own.after != own.before) {
                // RFC 1624, equation 3.
                own.sum = (bit<32>)(~ipv4.checksum) + (bit<32>)(~(bit<16>)own.before) + (bit<32>)own.after;
                own.sum = (own.sum & 0xffff) + (own.sum >> 16);
                ipv4.checksum = ~(bit<16>)(own.sum + (own.sum >> 16));
                ipv4.dscp = dscp;
                ipv4.ecn = own.after[1:0];
            }
        } else if (ipv6.isValid()) {
            ipv6.dscp = dscp;
            ipv6.ecn = ipv6.ecn | ecn_bits_to_set;
        }
    }
}

#endif
