// Reads the five-tuple. Finds the flow's bucket in each stage, and passes the packet through the filter.
#ifndef P4QOS_V1MODEL_FILTER_P4
#define P4QOS_V1MODEL_FILTER_P4

#include "../registers.p4"

register<pair_t>(FILTER_BUCKETS) filter_stage0;
register<pair_t>(FILTER_BUCKETS) filter_stage1;
register<pair_t>(FILTER_BUCKETS) filter_stage2;
register<pair_t>(FILTER_BUCKETS) filter_stage3;

#include "../../shared/flows/filter.p4"

// Writes flow.size, the two CRCs of the five-tuple as glue.long_print, and flow.print.
control HashFlow(in headers_t hdr, inout metadata_t meta) {
#define HASH(IP)                                                                        \
    meta.IP##_tuple = {                                                                 \
        hdr.IP.src, hdr.IP.dst, meta.qos.key.sport ++ meta.qos.key.dport, meta.qos.key.proto \
    };                                                                                  \
    hash(meta.glue.crc32, HashAlgorithm.crc32, 32w0, meta.IP##_tuple, 64w1 << 32);      \
    hash(meta.glue.crc16, HashAlgorithm.crc16, 32w0, meta.IP##_tuple, 64w1 << 16);

    apply {
        if (hdr.ipv4.isValid()) {
            HASH(ipv4)
        } else {
            HASH(ipv6)
        }
        meta.glue.long_print = meta.glue.crc16 ++ meta.glue.crc32;
        // The count of flows assumes random cells, and a CRC would spread consecutive ports evenly.
        meta.flow.print = ((meta.glue.long_print ^ meta.glue.long_print >> 23) * 0xbf58476d1ce4e5b9)[63:32];
        meta.flow.size = meta.work.frame[63:32];
    }
#undef HASH
}

// What a switch can add that may touch a bucket twice. A bucket that is new in this period starts from the exact
// threshold, so its first packet counts. And the parallel form gets the conservative update: the flow has sent no
// more than its emptiest bucket says, so the others are given in advance what they need not lose.
control RefineFilter(inout flow_work_t flow, inout flow_glue_h glue) {
#define READ(N)                                                                   \
    flow.step.index = (bit<32>)flow.bucket##N;                                    \
    filter_stage##N.read(flow.step.long_word, flow.step.index);                   \
    glue.left##N = flow.step.long_word[63:32];                                    \
    if (flow.step.long_word[31:0] != flow.watch.credit) {                         \
        glue.left##N = flow.watch.exact_bytes;                                    \
    }                                                                             \
    glue.most_left = glue.most_left + (glue.left##N |-| glue.most_left);
#define WRITE(N)                                                                  \
    if (flow.watch.is_serial == 0) {                                              \
        glue.left##N = LESSER(glue.most_left, (glue.left##N |+| flow.size));      \
    }                                                                             \
    flow.step.index = (bit<32>)flow.bucket##N;                                    \
    flow.step.long_word = glue.left##N ++ flow.watch.credit;                      \
    filter_stage##N.write(flow.step.index, flow.step.long_word);

    action with_one() { READ(0) WRITE(0) }
    action with_two() { READ(0) READ(1) WRITE(0) WRITE(1) }
    action with_three() { READ(0) READ(1) READ(2) WRITE(0) WRITE(1) WRITE(2) }
    action with_four() { READ(0) READ(1) READ(2) READ(3) WRITE(0) WRITE(1) WRITE(2) WRITE(3) }
#undef READ
#undef WRITE

    apply {
        if (flow.watch.later_stages == 0b111) {
            with_four();
        } else if (flow.watch.later_stages == 0b011) {
            with_three();
        } else if (flow.watch.later_stages == 0b001) {
            with_two();
        } else {
            with_one();
        }
    }
}

control Filter(inout flow_work_t flow, inout flow_glue_h glue) {
    // A CRC is linear, so flows that collide under one salt collide under all. Each stage instead multiplies
    // the flow's 48-bit print by its own odd number and keeps the top bits (Dietzfelbinger, 1997).
#define BUCKET(MULTIPLIER) \
    flow.watch.first_bucket + (((glue.long_print * MULTIPLIER) >> 32) * ((bit<64>)flow.watch.bucket_mask + 1))[47:32]

    apply {
        flow.bucket0 = BUCKET(0x9e3779b97f4a7c15);
        flow.bucket1 = BUCKET(0xc2b2ae3d27d4eb4f);
        flow.bucket2 = BUCKET(0xd6e8feb86659fd93);
        flow.bucket3 = BUCKET(0xa0761d6478bd642f);
        flow.signature = flow.print ^ flow.watch.salt;
        if (flow.watch.exact_bytes != 0) {
            RefineFilter.apply(flow, glue);
        }
        PassStages.apply(flow);
    }
#undef BUCKET
}

#endif
