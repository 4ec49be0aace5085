// Writes how many bytes of the link a frame takes. Ingress is not told a frame's length, so this goes by
// the IP header. Any other frame counts as the shortest, which can only spare packets.
#ifndef P4QOS_TNA_SIZE_P4
#define P4QOS_TNA_SIZE_P4

#include "headers.p4"

const bit<16> ETHERNET_HEADER_BYTES = 14;
const bit<16> FRAMING_BYTES = ETHERNET_HEADER_BYTES + 4 + 8 + 12;  // with FCS, preamble and gap
const bit<16> SHORTEST_ON_THE_WIRE = 84;
const bit<16> IPV6_HEADER_BYTES = 40;
const bit<16> TAG_BYTES = 4;

control EstimateSize(in frame_t frame, out bit<32> size) {
    bit<16> bytes;
    Hash<bit<32>>(HashAlgorithm_t.IDENTITY) widen;  // an ALU reads only containers of its own width

    apply {
        if (frame.ipv4.isValid()) {
            bytes = frame.ipv4.total_length + FRAMING_BYTES;
        } else if (frame.ipv6.isValid()) {
            bytes = frame.ipv6.payload_length + (IPV6_HEADER_BYTES + FRAMING_BYTES);
        } else {
            bytes = 0;
        }
        if (frame.inner_vlan.isValid()) {
            bytes = bytes + 2 * TAG_BYTES;
        } else if (frame.outer_vlan.isValid()) {
            bytes = bytes + TAG_BYTES;
        }
        bytes = max(bytes, SHORTEST_ON_THE_WIRE);
        size = widen.get({ 16w0, bytes });
    }
}

#endif
