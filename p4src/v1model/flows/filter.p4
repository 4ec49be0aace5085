// The multistage filter (Estan and Varghese, 2002). Reads the five-tuple and the port's settings. Sets
// EVENT_HEAVY for the first packet of a period with which a flow may have sent the threshold.
//
// Nothing is ever cleared. A bucket holds `base` plus its count, and each period's base lies above all
// that the last one could reach, so what an earlier period left reads as empty.
#ifndef P4QOS_V1MODEL_FILTER_P4
#define P4QOS_V1MODEL_FILTER_P4

#include "../headers.p4"

// Writes the two CRCs of the five-tuple, and both together as flow.print.
control HashFlow(in headers_t hdr, inout metadata_t meta) {
    apply {
        if (hdr.ipv4.isValid()) {
            meta.ipv4_tuple.setValid();
            meta.ipv4_tuple.src = hdr.ipv4.src;
            meta.ipv4_tuple.dst = hdr.ipv4.dst;
            meta.ipv4_tuple.ports = meta.qos.key.sport ++ meta.qos.key.dport;
            meta.ipv4_tuple.proto = meta.qos.key.proto;
            hash(meta.flow.crc32, HashAlgorithm.crc32, 32w0, meta.ipv4_tuple, 64w1 << 32);
            hash(meta.flow.crc16, HashAlgorithm.crc16, 32w0, meta.ipv4_tuple, 64w1 << 16);
        } else {
            meta.ipv6_tuple.setValid();
            meta.ipv6_tuple.src = hdr.ipv6.src;
            meta.ipv6_tuple.dst = hdr.ipv6.dst;
            meta.ipv6_tuple.ports = meta.qos.key.sport ++ meta.qos.key.dport;
            meta.ipv6_tuple.proto = meta.qos.key.proto;
            hash(meta.flow.crc32, HashAlgorithm.crc32, 32w0, meta.ipv6_tuple, 64w1 << 32);
            hash(meta.flow.crc16, HashAlgorithm.crc16, 32w0, meta.ipv6_tuple, 64w1 << 16);
        }
        meta.flow.print = meta.flow.crc16 ++ meta.flow.crc32;
    }
}

// Reads flow.crc32 and flow.crc16. A flow leaves its trace in two places, so that two flows which share
// one of them do not report each other again and again.
control ReportOnce(inout flow_work_h flow) {
    register<bit<32>>(REPORTED_CELLS) reported_first;
    register<bit<32>>(REPORTED_CELLS) reported_second;

    apply {
        flow.trace = flow.crc32 ^ flow.salt;
        flow.index = flow.crc16 & (REPORTED_CELLS - 1);
        reported_first.read(flow.first, flow.index);
        if (flow.first != flow.trace) {
            reported_first.write(flow.index, flow.trace);
            flow.index = flow.crc32 & (REPORTED_CELLS - 1);
            reported_second.read(flow.second, flow.index);
            if (flow.second != flow.trace) {
                reported_second.write(flow.index, flow.trace);
                flow.events = EVENT_HEAVY;
            }
        }
    }
}

control Filter(inout flow_work_h flow) {
    register<bit<32>>(FILTER_BUCKETS) filter_stage0;
    register<bit<32>>(FILTER_BUCKETS) filter_stage1;
    register<bit<32>>(FILTER_BUCKETS) filter_stage2;
    register<bit<32>>(FILTER_BUCKETS) filter_stage3;

    // A CRC is linear, so flows that collide under one salt collide under all. Each stage instead
    // multiplies the flow's 48-bit print by its own odd number and keeps the top bits (Dietzfelbinger, 1997).
    //
    // A serial stage sees only the packets that found the stages before it full, and counts them itself.
#define READ_STAGE(N, MULTIPLIER)                                                                     \
    flow.bucket##N = flow.first_bucket                                                                \
        + (bit<32>)(((flow.print * MULTIPLIER) >> 32) * (bit<64>)flow.buckets >> 32);                 \
    filter_stage##N.read(flow.count##N, flow.bucket##N);                                              \
    flow.count##N = flow.count##N - flow.base;                                                        \
    if (flow.count##N > flow.threshold) { flow.count##N = 0; }                                        \
    if (flow.is_serial == 1) {                                                                        \
        flow.least = flow.count##N + flow.size;                                                       \
        if (flow.least > flow.threshold) { flow.least = flow.threshold; }                             \
        flow.raised = flow.base + flow.least;                                                         \
        filter_stage##N.write(flow.bucket##N, flow.raised);                                           \
    } else if (flow.count##N + flow.size < flow.least) {                                              \
        flow.least = flow.count##N + flow.size;                                                       \
    }
#define REACHES_STAGE(N) (flow.stages > N && (flow.is_serial == 0 || flow.least == flow.threshold))

    // Conservative update: the flow has sent no more than its least bucket says, so none need rise above that.
#define RAISE_STAGE(N) \
    if (flow.stages > N && flow.count##N < flow.least) { filter_stage##N.write(flow.bucket##N, flow.raised); }

    apply {
        flow.least = flow.threshold;
        READ_STAGE(0, 0x9e3779b97f4a7c15)
        if (REACHES_STAGE(1)) { READ_STAGE(1, 0xc2b2ae3d27d4eb4f) }
        if (REACHES_STAGE(2)) { READ_STAGE(2, 0xd6e8feb86659fd93) }
        if (REACHES_STAGE(3)) { READ_STAGE(3, 0xa0761d6478bd642f) }
        if (flow.is_serial == 0) {
            flow.raised = flow.base + flow.least;
            RAISE_STAGE(0)
            RAISE_STAGE(1)
            RAISE_STAGE(2)
            RAISE_STAGE(3)
        }

        if (flow.least == flow.threshold) {
            ReportOnce.apply(flow);
        }
    }
#undef READ_STAGE
#undef REACHES_STAGE
#undef RAISE_STAGE
}

#endif
