// All the state of the QoS controls. Both passes and the probes run in ingress, which BMv2 executes on
// one thread: no update is torn, and a probe sees every register at the same instant.
#ifndef P4QOS_V1MODEL_REGISTERS_P4
#define P4QOS_V1MODEL_REGISTERS_P4

#include "headers.p4"

// When a port is managed as on Tofino, each pipe has its own cells of admission. Otherwise all is pipe 0's.
#define PIPE_SHIFT 10
#define PIPE_SLOTS (PIPES << PIPE_SHIFT)

// The first pass.
register<bit<32>>(PIPE_SLOTS) drop_account;
register<bit<32>>(PIPE_SLOTS) loss_credit;
register<tally_t>(SLOTS * 4) arrivals;  // by slot and fate
register<moment_t>(SLOTS) ceiling_clock;
register<tally_t>(SLOTS) policed;
register<tally_t>(ROWS) neighbour_frames;
register<sum_t>(SLOTS) flow_time_us;  // see shared/flows/count.p4

// The second pass.
register<bit<32>>(SLOTS) deadline_credit;
register<tally_t>(SLOTS * 4) departures;  // by slot and fate
register<bit<64>>(SLOTS) delay_sum_us;
register<bit<32>>(SLOTS) delay_max_us;         // since the last snapshot
register<bit<32>>(SLOTS * 16) delay_histogram;  // by slot and bin

// Both passes. Tofino has no such registers, and uses a virtual queue.
register<tally_t>(ROWS) port_backlog;
register<tally_t>(SLOTS) departed;  // the sequence of the last packet to leave the queue
register<bit<64>>(SLOTS) learnt_cap;  // see learnt_cap.p4
register<bit<1>>(ROWS) fifo_ports;
register<bit<64>>(SLOTS) surcharges;  // see framing.p4

// On a guarded port.
register<bit<1>>(ROWS) guard_congested;
register<bit<32>>(SLOTS) drops_owed;
register<bit<64>>(SLOTS) guard_tcp_packets;  // offered to a class with a delay or loss bound
register<moment_t>(SLOTS) class_clock;
register<bit<64>>(SLOTS) floor_byte_time;
register<moment_t>(SLOTS) floor_refused;  // when a floor that was behind last had a packet dropped
register<bit<32>>(ROWS) furthest_behind;  // a slot

// Under DualPI2, the part of a class's arrivals and of its `departed` that went by the L queue.
register<tally_t>(SLOTS) l_admitted;
register<tally_t>(SLOTS) l_departed;

// In place of the backlogs, when a port is managed as on Tofino.
register<bit<32>>(PIPES * ROWS) last_tick;
register<signed_t>(PIPES * ROWS) virtual_backlog;  // in bytes
register<bit<32>>(PIPE_SLOTS) offered_bytes;

// Of the tracked flows, what the controller may write.
register<word_t>(FLOW_CELLS) flow_packets;
register<pair_t>(CONNECTIONS) flow_echo;  // the side whose turn it is, and the timestamp that it must echo
register<word_t>(FLOW_CELLS) flow_armed;

// Frames that were refused before classification, by reason.
register<bit<64>>(4) refused;
const bit<32> FORGED_STAMP = 0;
const bit<32> FORGED_PROBE = 1;
const bit<32> MALFORMED = 2;
const bit<32> UNSTAMPED = 3;

#endif
