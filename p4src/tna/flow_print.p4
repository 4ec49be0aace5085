// What the controls that follow or count flows need to know of a packet.
#ifndef P4QOS_TNA_FLOW_PRINT_P4
#define P4QOS_TNA_FLOW_PRINT_P4

#include "size.p4"

// Reads the five-tuple. Writes flow.print.
control PrintFlow(in frame_t frame, in match_key_t fields, inout flow_work_t flow) {
    Hash<bit<32>>(HashAlgorithm_t.CRC32) hash_ipv4;
    Hash<bit<32>>(HashAlgorithm_t.CRC32) hash_ipv6;

    action print_ipv4() {
        flow.print = hash_ipv4.get({ frame.ipv4.src, frame.ipv4.dst, fields.proto, fields.sport, fields.dport });
    }

    action print_ipv6() {
        flow.print = hash_ipv6.get({ frame.ipv6.src, frame.ipv6.dst, fields.proto, fields.sport, fields.dport });
    }

    apply {
        if (frame.ipv4.isValid()) {
            print_ipv4();
        } else if (frame.ipv6.isValid()) {
            print_ipv6();
        }
    }
}

// Reads the IP header. Writes flow.size, two stages before queue.size is ready.
control MeasureFlow(in frame_t frame, inout flow_work_t flow) {
    bit<16> bytes;
    Hash<bit<32>>(HashAlgorithm_t.IDENTITY) widen;

    apply {
        if (frame.ipv6.isValid()) {
            bytes = frame.ipv6.payload_length + (ETHERNET_HEADER_BYTES + IPV6_HEADER_BYTES);
        } else {
            bytes = frame.ipv4.total_length + ETHERNET_HEADER_BYTES;
        }
        flow.size = widen.get({ 16w0, bytes });
    }
}

#endif
