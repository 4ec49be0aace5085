// The headers of a frame, and what ingress tells egress about it.
#ifndef P4QOS_TNA_HEADERS_P4
#define P4QOS_TNA_HEADERS_P4

#include "../shared/headers.p4"
#include "../shared/virtual_queue.p4"
#include "flow_work.p4"
#include "steps.p4"

// The only length of IPv6 extension header that is looked behind.
header ipv6_short_extension_h {
    bit<8> next_header;
    bit<8> length;
    bit<48> rest;
}

struct frame_t {
    ethernet_h ethernet;
    vlan_h outer_vlan;
    vlan_h inner_vlan;
    ipv4_h ipv4;
    ipv4_options_h ipv4_options;
    ipv6_h ipv6;
    ipv6_short_extension_h first_extension;
    ipv6_short_extension_h second_extension;
    ports_h ports;
    tcp_h tcp;
    timestamps_h timestamps;
}

// Goes in front of every frame through the traffic manager.
//
// Times are bits 41 to 10 of the global timestamp: a unit is 1.024 microseconds, and the driver converts.
// A difference is right for 73 minutes, across a wrap of these bits or of the whole timestamp.
header stamp_h {
    bit<32> arrival_us;
    bit<32> deadline_us;
    bit<32> deadline_allowance;
    @padding bit<7> before_slot;
    slot_t slot;
    @padding bit<7> before_rewrite_dscp;
    bit<1> rewrite_dscp;
    @padding bit<2> before_new_dscp;
    bit<6> new_dscp;
    @padding bit<6> before_managed;
    bit<1> managed;
    bit<1> mark;  // set CE on the way out
    @padding bit<7> before_mark_if_armed;
    bit<1> mark_if_armed;
    @padding bit<5> before_cell;
    cell_t cell;
}

struct headers_t {
    stamp_h stamp;
    frame_t frame;
}

// The complements of the old IPv4 checksum and of the header's old first word.
struct checksum_change_t {
    bit<16> not_checksum;
    bit<16> not_word;
}

// Each pass starts with all of this at zero.
struct metadata_t {
    bit<1> is_managed;
    qos_t qos;
    virtual_queue_t queue;
    flow_work_t flow;
    checksum_change_t change;
    step_t step;  // unused, and so it takes no room
}

const bit<9> NO_PORT = 511;  // the output port of a multicast frame

// Counters and meters see these bytes too, but a policy's rates and sizes leave them out.
const bit<32> FCS_BYTES = 4;

#endif
