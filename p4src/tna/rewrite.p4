// Sets the DSCP or CE. The IPv4 checksum is adjusted, not recomputed, so a corrupt header stays corrupt.
#ifndef P4QOS_TNA_REWRITE_P4
#define P4QOS_TNA_REWRITE_P4

#include "headers.p4"

control Rewrite(inout frame_t frame, in stamp_h stamp, inout checksum_change_t change) {
    apply {
        if (frame.ipv4.isValid()) {
            change.not_checksum = ~frame.ipv4.checksum;
            change.not_word = frame.ipv4.version ++ frame.ipv4.ihl ++ frame.ipv4.dscp ++ frame.ipv4.ecn;
            change.not_word = ~change.not_word;
            if (stamp.rewrite_dscp == 1) {
                frame.ipv4.dscp = stamp.new_dscp;
            }
            if (stamp.mark == 1) {
                frame.ipv4.ecn = ECN_CE;
            }
        } else if (frame.ipv6.isValid()) {
            if (stamp.rewrite_dscp == 1) {
                frame.ipv6.dscp = stamp.new_dscp;
            }
            if (stamp.mark == 1) {
                frame.ipv6.ecn = ECN_CE;
            }
        }
    }
}

#endif
