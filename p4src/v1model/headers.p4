// The frames that only this switch and its controller exchange, and the program's headers and metadata.
#ifndef P4QOS_V1MODEL_HEADERS_P4
#define P4QOS_V1MODEL_HEADERS_P4

#include "../shared/flow_count.p4"
#include "../shared/headers.p4"
#include "../shared/types.p4"
#include "wrappers.p4"
#include "aqm/work.p4"
#include "flows/flow_work.p4"
#include "tunnel_headers.p4"
#include "steps.p4"

// IEEE 802's two experimental types.
const bit<16> ETHERTYPE_STAMP = 0x88b5;
const bit<16> ETHERTYPE_PROBE = 0x88b6;

const bit<9> CPU_PORT = 510;

// Bytes in the upper half and packets in the lower, so that one addition counts both. The difference of
// two readings, modulo 2^64, is right across a wrap of either half.
typedef bit<64> tally_t;

// Microseconds with 20 binary places, modulo 2^64. Only differences count.
typedef int<64> moment_t;
#define MOMENT(us) ((moment_t)((bit<64>)(us) << 20))

// Goes in front of a frame while it is in the queue loop, and carries what the second pass needs.
header stamp_h {
    bit<48> arrival_us;
    bit<8> queue;  // the scheduler selects on this byte
    bit<8> mark;   // set CE on the way out: MARK_ALWAYS, MARK_IF_ARMED or MARK_BY_WAIT
    bit<16> slot;  // with STAMP_MOVED
    bit<16> port;  // with STAMP_IN_CODEL, STAMP_IN_C or STAMP_IN_L
    bit<16> ether_type;
    tally_t sequence;  // all that the class has admitted, this packet included
    bit<32> deadline_us;  // with STAMP_IN_CODEL, something else: see aqm/codel.p4
    bit<18> deadline_allowance;  // never a quarter of a drop
    int<14> surcharge;           // what the link charges beyond the frame's length: see framing.p4
    bit<16> cell;  // of the flow that may be armed; in an L queue, the packet's number there
}
const bit<32> STAMP_BYTES = 32;
const bit<16> STAMP_MOVED = 0x8000;  // the packet is another class's excess
const bit<16> STAMP_IN_CODEL = 0x2000;
const bit<16> STAMP_IN_C = 0x4000;  // these two are DualPI2's queues: see aqm/dualpi2.p4
const bit<16> STAMP_IN_L = 0x8000;
const bit<8> MARK_BY_WAIT = 4;
const bit<8> NEIGHBOUR_QUEUE = 16;

const bit<8> PROBE_SNAPSHOT = 1;   // index: a row; argument: how many of its slots
const bit<8> PROBE_HISTOGRAM = 2;  // index: a slot
const bit<8> PROBE_WRITE_OFF = 3;  // index: a slot; value: a sequence that the host has lost
const bit<8> PROBE_WRITE = 4;      // argument: a register; index and value: what to write there
const bit<8> PROBE_PIPE = 5;       // index: a row; argument: a pipe

header probe_h {
    bit<8> operation;
    bit<8> argument;
    bit<16> index;
    bit<64> value;  // echoed, so a probe that only reads keeps its serial number here
    bit<16> ether_type;
    bit<16> reserved;
}

header switch_report_h {
    bit<64> time_us;
    bit<64> forged_stamps;
    bit<64> forged_probes;
    bit<64> malformed;
    bit<64> unstamped;
    tally_t neighbour_frames;
    tally_t port_backlog;
    bit<32> reserved;
    signed_t virtual_backlog;
}

struct class_report_t {
    tally_t admitted;
    tally_t weight_drops;
    tally_t cap_drops;
    tally_t overflow_drops;
    tally_t policed_drops;
    tally_t sent;
    tally_t marked;
    tally_t deadline_drops;
    tally_t departed;
    bit<64> delay_sum_us;
    bit<64> flow_time_us;
    bit<64> tcp_packets;
    bit<64> surcharges;
    tally_t backlog;
    bit<32> padding;
    bit<32> delay_max_us;
}

// Any number of reports up to sixteen is a sum of these, and few headers cost less than many.
header one_class_h { class_report_t a; }
header two_classes_h { class_report_t a; class_report_t b; }
header four_classes_h { class_report_t a; class_report_t b; class_report_t c; class_report_t d; }
header eight_classes_h {
    class_report_t a; class_report_t b; class_report_t c; class_report_t d;
    class_report_t e; class_report_t f; class_report_t g; class_report_t h;
}

// A snapshot brings as much padding as the reports of its classes take.
#define SNAPSHOT_PADDING_BYTES ((bit<32>)hdr.probe.argument * hdr.one_class.minSizeInBytes())

header histogram_report_h {
    bit<32> bin0;
    bit<32> bin1;
    bit<32> bin2;
    bit<32> bin3;
    bit<32> bin4;
    bit<32> bin5;
    bit<32> bin6;
    bit<32> bin7;
    bit<32> bin8;
    bit<32> bin9;
    bit<32> bin10;
    bit<32> bin11;
    bit<32> bin12;
    bit<32> bin13;
    bit<32> bin14;
    bit<32> bin15;
}

header pipe_report_h {
    signed_t virtual_backlog;
    bit<32> offered0;
    bit<32> offered1;
    bit<32> offered2;
    bit<32> offered3;
    bit<32> offered4;
    bit<32> offered5;
    bit<32> offered6;
    bit<32> offered7;
}

header ipv6_extension_h {
    varbit<16384> whole;
}

#define INNER_EXTENSIONS 3

// Each header here, and each member of a stack, costs every packet a little on BMv2.
struct headers_t {
    probe_h probe;
    switch_report_h switch_report;
    eight_classes_h eight_classes;
    four_classes_h four_classes;
    two_classes_h two_classes;
    one_class_h one_class;
    one_class_h sixteenth_class;
    histogram_report_h histogram_report;
    pipe_report_h pipe_report;
    stamp_h stamp;
    ethernet_h ethernet;
    vlan_h outer_vlan;
    vlan_h inner_vlan;
    pppoe_session_h pppoe;
    mpls_label_h[4] mpls;
    ipv4_h ipv4;
    ipv4_options_h ipv4_options;
    ipv6_h ipv6;
    ipv6_extension_h[6] ipv6_extensions;
    ports_h ports;
    tcp_h tcp;
    timestamps_h timestamps;
    udp_rest_h udp_rest;
    vxlan_tunnel_h vxlan;
    gtpu_tunnel_h gtpu;
    gre_tunnel_h gre;
    passed_h[5] tunnel_options;  // GRE's; or GTP-U's numbers, three extensions and the end of their chain
    ethernet_h tunnel_ethernet;
    vlan_h[2] tunnel_vlans;
    ipv4_h inner_ipv4;
    ipv6_h inner_ipv6;
    passed_h[INNER_EXTENSIONS] inner_options;
}

// The working variables of all the controls, each with one meaning. For every packet BMv2 clears each local
// variable, and each temporary that p4c makes for a computed register index, used or not, so the controls
// share these. It clears a header's fields only when the header is made valid.
header work_h {
    // Register indexes.
    bit<32> row;
    bit<32> slot;
    bit<32> cell;      // by slot and fate
    bit<32> bin_cell;  // by slot and bin

    bit<32> charged_bytes;  // what this frame takes of the link, in either pass: see framing.p4
    tally_t frame;          // this one packet, with those bytes
    tally_t count;  // the frames so far of this one's kind
    tally_t port_backlog;
    tally_t class_backlog;
    tally_t departed;
    tally_t leaving;  // this packet, and those before it that the host has lost
    bit<64> delay_sum_us;
    bit<32> delay_max_us;
    bit<32> bin_count;
    moment_t now;
    moment_t clock;  // of a class: see guard.p4
    moment_t lag;    // of that clock behind the time
    moment_t refused;
    moment_t cost;   // of this frame on that clock
    bit<64> byte_time;  // on that clock
    bit<64> learnt_cap;
    bit<64> queued;  // what that is compared with, in its unit
    bit<32> balance;  // of an account
    bit<32> level;    // the port's backlog in the buffer's unit
    bit<32> class_level;
    bit<16> moved;  // STAMP_MOVED or 0
    step_t step;  // also holds any other cell between its reading and its writing
    bit<1> granted;
    bit<1> buffer_in_bytes;  // otherwise packets
    bit<1> is_virtual;       // admit as Tofino does
    bit<1> counts_flows;
    bit<1> is_guarded;
    bit<1> is_metered;  // some class has a token bucket
    bit<1> is_fifo;  // all classes share one queue
    bit<1> is_framed;
    bit<2> colour;
    bit<6> padding;
}

// See guard.p4. Valid for the packets of a guarded port.
header guard_h {
    bit<32> onset;       // in the buffer's unit
    bit<32> full_gate;   // above it every packet counts as picked, so only the reserve is spared
    bit<32> deferrals;   // drops that the class may owe before this precedence has to take them
    bit<64> byte_time;   // 0 for no clock
    moment_t lead;       // how far the clock may be from the time
    moment_t most_lead;  // the same for the best protected precedence, and a frame more
    moment_t patience;
    moment_t congested_patience;
    bit<32> owed;
    bit<32> other;  // the slot of the floor that is furthest behind
    moment_t other_lag;
    bit<1> shares_drops;  // the class has precedences
    bit<1> yields;
    bit<1> borrows;
    bit<1> is_congested;
    bit<4> padding;
}

// See police.p4. Valid for the packets of a class with a token bucket.
header ceiling_h {
    moment_t depth;  // what this packet's precedence may use of the bucket
    moment_t whole_depth;
    bit<8> to_class;
    bit<2> to_precedence;
    bit<1> moves;
    bit<5> padding;
}

const bit<8> KEPT_WHEN_FLOODED = 1;

struct metadata_t {
    qos_t qos;
    work_h work;
    guard_h guard;
    ceiling_h ceiling;
    aqm_work_h aqm;
    flow_work_h flow;
    flow_glue_h glue;
    ipv4_tuple_h ipv4_tuple;
    ipv6_tuple_h ipv6_tuple;
    inner_key_h inner;
    bit<1> from_loop;
    bit<1> learns;
    bit<1> is_neighbour;  // ARP, neighbour discovery or PPP's own
    bit<1> is_wrapped;    // the parser has come to labels, PPPoE or a tunnel
    bit<1> is_doubtful;   // see rewrite.p4
    bit<2> ecn;
    @field_list(KEPT_WHEN_FLOODED) bit<48> arrival_us;
    @field_list(KEPT_WHEN_FLOODED) bit<9> in_port;
    @field_list(KEPT_WHEN_FLOODED) bit<9> out_port;
}

#endif
