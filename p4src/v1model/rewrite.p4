// Sets the DSCP or CE. The IPv4 checksum is adjusted, not recomputed, so a corrupt header stays corrupt.
#ifndef P4QOS_V1MODEL_REWRITE_P4
#define P4QOS_V1MODEL_REWRITE_P4

#include "headers.p4"

control Rewrite(inout ipv4_h ipv4, inout ipv6_h ipv6, in bit<6> dscp, in bit<2> ecn_bits_to_set) {
    apply {
        if (ipv4.isValid()) {
            bit<8> before = ipv4.dscp ++ ipv4.ecn;
            bit<8> after = dscp ++ (ipv4.ecn | ecn_bits_to_set);
            if (after != before) {
                // RFC 1624, equation 3.
                bit<32> sum = (bit<32>)(~ipv4.checksum) + (bit<32>)(~(bit<16>)before) + (bit<32>)after;
                sum = (sum & 0xffff) + (sum >> 16);
                ipv4.checksum = ~(bit<16>)(sum + (sum >> 16));
                ipv4.dscp = dscp;
                ipv4.ecn = after[1:0];
            }
        } else if (ipv6.isValid()) {
            ipv6.dscp = dscp;
            ipv6.ecn = ipv6.ecn | ecn_bits_to_set;
        }
    }
}

#endif
