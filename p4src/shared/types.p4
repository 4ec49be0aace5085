// What the QoS controls tell each other about a packet.
#ifndef P4QOS_TYPES_P4
#define P4QOS_TYPES_P4

// Per-class registers are indexed by slot. A managed port has a row of eight slots in a bank, for its first
// eight classes, and another in a second bank for eight more. Tofino has only the first bank.
#define ROWS 64
#define BANK_SLOTS 512
#define ROW_OF(slot) ((slot) >> 3 & (ROWS - 1))
typedef bit<6> row_t;
#ifdef __TARGET_TOFINO__
#define SLOTS 512
typedef bit<3> class_t;
typedef bit<9> slot_t;
#else
#define SLOTS 1024
typedef bit<4> class_t;
typedef bit<10> slot_t;
#endif

#define PIPES 4
typedef bit<2> pipe_t;

// Fractions are fixed-point numbers with 20 binary places.
const bit<32> ONE = 1 << 20;

// What became of a packet before the queue...
const bit<2> ADMITTED = 0;
const bit<2> DROPPED_BY_WEIGHT = 1;
const bit<2> DROPPED_BY_CAP = 2;
const bit<2> DROPPED_BY_OVERFLOW = 3;
// ...and after it.
const bit<2> SENT = 0;
const bit<2> MARKED = 1;
const bit<2> DROPPED_BY_DEADLINE = 2;

// Beside the addresses, all that a rule can test. The parser fills it in.
struct match_key_t {
    bit<9> port;
    bit<1> has_vlan;
    bit<12> vlan;
    bit<1> is_ip;
    bit<6> dscp;
    bit<8> proto;
    bit<1> has_ports;  // TCP or UDP, and not a later fragment
    bit<16> sport;
    bit<16> dport;
}

// How one class is treated at one port: the controller's latest decision.
struct profile_t {
    bit<5> queue;
    bit<32> drop_odds;  // w / (1 - w) for the drop weight w
    bit<32> patience;   // see spread.p4
    bit<32> gate;       // candidates are dropped while the port holds more than this
    bit<32> reserve;    // and their class holds at least this; virtual_queue.p4 reads it as flags
    bit<32> limit;      // every packet is dropped while the port holds more than this
    bit<32> cap_bytes;  // or while its class holds this; 0 for no cap
    bit<32> allowance;  // drops earned by each packet offered; 0 for no loss bound
    bit<32> deadline_us;
    bit<32> deadline_allowance;
    bit<1> mark_ecn;    // the drop weight marks the packets that can take a mark
}

struct qos_t {
    match_key_t key;
    bit<8> ruleset;
    row_t row;
    pipe_t pipe;  // by which the packet came in; only a virtual queue has several
    class_t traffic_class;
    bit<2> precedence;
    slot_t slot;
    profile_t profile;
    bit<1> rewrite_dscp;
    bit<6> new_dscp;
    bit<1> candidate;  // the drop weight picked this packet
    bit<2> fate;
    bit<32> delay_us;
    bit<4> delay_bin;
}

#endif
