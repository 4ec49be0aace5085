// Admission without the real backlog, which Tofino's ingress cannot see.
//
// A register stands in for the port's backlog. Each admitted frame adds its size, and each tick of the
// clock takes out what the link carries in that time. The first packet after a tick does that, so
// nothing multiplies, and the rate is a table entry that can change without upsetting the level.
//
// A stateful ALU takes two operands, and a level is touched once. So everything else is settled first,
// and comes down to one change to make and one threshold above which the packet is refused.
//
// Each pipe has its own level and meters, and sees only its own arrivals. The controller gives it a part
// of the link to drain at, and tells it how much has come in by the others.
#ifndef P4QOS_VIRTUAL_QUEUE_P4
#define P4QOS_VIRTUAL_QUEUE_P4

#include "types.p4"

const bit<8> SAME_TICK = 0;
const bit<8> NEXT_TICK = 1;
const bit<8> LONG_IDLE = 2;

// The controller picks a tick so long that this many would empty the whole buffer.
const bit<32> IDLE_TICKS = 32;

const int<32> BEYOND_ANY_LEVEL = 0x3fffffff;
const bit<8> CONFORMS = 0;  // green, on both architectures

// A meter keeps the reserve here, so the profile's field says which packets may pass the limit. A pipe's
// part can be out of date, and a bound must not depend on it. The queue's own limit still applies.
#define PASSES_WITHIN_RESERVE(qos) (qos.profile.reserve[0:0] == 1)
#define PASSES_ALWAYS(qos) (qos.profile.reserve[1:1] == 1)

struct virtual_queue_t {
    bit<32> size;           // of this frame, in bytes
    bit<8> tick_shift;      // a tick is 2^this units of the clock
    bit<32> drain;          // bytes per tick
    bit<32> elsewhere;      // the port's backlog less this pipe's level, modulo 2^32
    bit<32> tick;           // the number of the present one
    bit<8> step;            // what follow_clock found
    bit<8> cap_colour;      // from a meter at the rate that the class's cap assumes
    bit<8> reserve_colour;  // from a meter at the rate that the class is promised
    bit<1> granted;         // a drop by choice is wanted, and the loss allowance has room for it
    int<32> change;
    int<32> threshold;
    bit<1> refused;         // and not added to the level; with the fate ADMITTED it goes on nonetheless
}

// Reads qos.row and qos.pipe. Writes the length of a tick, what drains in one, and what waits elsewhere.
control SelectPace(in qos_t qos, inout virtual_queue_t queue) {
    action set_pace(bit<8> tick_shift, bit<32> drain, bit<32> elsewhere) {
        queue.tick_shift = tick_shift;
        queue.drain = drain;
        queue.elsewhere = elsewhere;
    }

    table pace {
        key = {
            qos.row : exact @name("row");
            qos.pipe : exact @name("pipe");
        }
        actions = { set_pace; }
        const default_action = set_pace(1, 0x10000000, 0);  // no link is this fast, so nothing is refused
        size = ROWS * PIPES;
    }

    apply {
        pace.apply();
    }
}

// Ticks in which no packet came are made up by the packets that follow, one each. When the clock wraps,
// one tick is lost.
#define follow_clock(last, tick, step)                    \
    step = SAME_TICK;                                     \
    if (last + IDLE_TICKS < (tick)) {                     \
        step = LONG_IDLE;                                 \
    } else if (last < (tick)) {                           \
        step = NEXT_TICK;                                 \
    }                                                     \
    if (last < (tick) && !(last + IDLE_TICKS < (tick))) { \
        last = last + 1;                                  \
    } else {                                              \
        last = tick;                                      \
    }

// Whether the packet is to be dropped should the port turn out to be full enough. The loss allowance pays
// for it either way, so a loss bound holds with room to spare. Tofino needs this inside an `if`.
#define WANTS_DROP(qos, queue) \
    (queue.cap_colour != CONFORMS || (qos.candidate == 1 && queue.reserve_colour != CONFORMS))

// Reads the profile and all that the earlier steps found. Writes the change, the threshold, and in
// qos.fate, which was ADMITTED, the reason that a refusal would have.
control PrepareAdmission(inout qos_t qos, inout virtual_queue_t queue) {
    apply {
        if (queue.step == SAME_TICK) {
            queue.change = (int<32>)queue.size;
        } else if (queue.step == NEXT_TICK) {
            queue.change = (int<32>)(queue.size - queue.drain);
        } else {
            queue.change = -BEYOND_ANY_LEVEL;
        }

        if (queue.step != SAME_TICK) {  // refusing this packet would lose the tick
            queue.threshold = BEYOND_ANY_LEVEL;
        } else if (queue.granted == 0) {
            queue.threshold = (int<32>)(qos.profile.limit - queue.elsewhere);
            if (!PASSES_ALWAYS(qos) && !(PASSES_WITHIN_RESERVE(qos) && queue.reserve_colour == CONFORMS)) {
                qos.fate = DROPPED_BY_OVERFLOW;
            }
        } else if (queue.cap_colour != CONFORMS) {  // a class cannot hold more than its port does
            queue.threshold = (int<32>)(qos.profile.cap_bytes - queue.elsewhere);
            qos.fate = DROPPED_BY_CAP;
        } else {
            queue.threshold = (int<32>)(qos.profile.gate - queue.elsewhere);
            qos.fate = DROPPED_BY_WEIGHT;
        }
    }
}

#define fill(level, change, threshold, is_over) \
    is_over = 0;                                \
    if (level > threshold) {                    \
        is_over = 1;                            \
    } else if (level + change < 0) {            \
        level = 0;                              \
    } else {                                    \
        level = level + change;                 \
    }

#endif
