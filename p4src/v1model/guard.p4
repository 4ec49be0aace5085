// What `guarantees` adds to admission on a switch that sees its real backlog. It lets the law assume
// that nobody uses a promise until they do, since the switch notices at once when they start.
#ifndef P4QOS_V1MODEL_GUARD_P4
#define P4QOS_V1MODEL_GUARD_P4

#include "registers.p4"

// Reads the port's backlog. Writes the guard, and lifts the profile's gate and limit until the port has
// held more than the onset. So nothing is dropped that a FIFO of that size would have taken.
// Counts TCP, which the law must not give all that it offers. Closes the cap of a class that holds
// `cap_packets`, since short frames could fill a buffer of packets before they reach a cap in bytes.
control SelectGuard(inout qos_t qos, inout work_h work, inout guard_h guard) {
    action set_guard(bit<32> onset, bit<32> full_gate, bit<32> deferrals, bit<1> shares_drops, bit<1> yields,
                     bit<1> borrows, bit<64> byte_time, bit<64> lead, bit<64> most_lead, bit<64> patience,
                     bit<64> congested_patience, bit<32> cap_packets) {
        guard.setValid();
        guard.onset = onset;
        work.class_level = cap_packets;
        guard.full_gate = full_gate;
        guard.deferrals = deferrals;
        guard.shares_drops = shares_drops;
        guard.yields = yields;
        guard.borrows = borrows;
        guard.byte_time = byte_time;
        guard.lead = (moment_t)lead;
        guard.most_lead = (moment_t)most_lead;
        guard.patience = (moment_t)patience;
        guard.congested_patience = (moment_t)congested_patience;
    }

    table guarding {
        key = {
            qos.row : exact @name("row");
            qos.traffic_class : exact @name("traffic_class");
            qos.precedence : exact @name("precedence");
        }
        actions = { set_guard; @defaultonly NoAction; }
        const default_action = NoAction();
        size = SLOTS * 4;
    }

    apply {
        if (guarding.apply().hit) {
            if (work.level > guard.onset) {
                guard.is_congested = 1;
            } else if (work.port_backlog == work.frame) {
                guard.is_congested = 0;
            } else {
                guard_congested.read(guard.is_congested, work.row);
            }
            guard_congested.write(work.row, guard.is_congested);
            work.byte_time = guard.yields == 1 ? 0 : guard.byte_time;
            floor_byte_time.write(work.slot, work.byte_time);
            if (qos.key.proto == PROTO_TCP && (qos.profile.allowance | qos.profile.deadline_us) != 0) {
                guard_tcp_packets.read(work.step.long_word, work.slot);
                work.step.long_word = work.step.long_word + 1;
                guard_tcp_packets.write(work.slot, work.step.long_word);
            }
            if (work.class_level != 0) {
                work.cell = work.slot << 2;
                arrivals.read(work.count, work.cell);
                departed.read(work.departed, work.slot);
                work.class_backlog = work.count - work.departed;
                if (work.class_backlog[31:0] >= work.class_level) {
                    qos.profile.cap_bytes = 1;
                }
            }
            if (guard.is_congested == 1) {
                guard.patience = guard.congested_patience;
                if (work.level > guard.full_gate) {
                    qos.candidate = 1;
                    guard.deferrals = 0;
                }
            } else {
                qos.profile.gate = guard.onset;
                qos.profile.limit = guard.onset;
            }
        }
    }
}

// Reads and writes qos.fate. A well protected packet that the weight has picked gets in all the same, and
// its class owes the drop. The next packet that is less well protected pays. So the class loses what its
// weight says, and the better precedence loses only when there are too few of the others.
control DeferDrop(inout qos_t qos, inout work_h work, inout guard_h guard) {
    apply {
        drops_owed.read(guard.owed, work.slot);
        if (qos.fate == DROPPED_BY_WEIGHT) {
            if (guard.owed < guard.deferrals) {
                guard.owed = guard.owed + 1;
                qos.fate = ADMITTED;
            }
        } else if (work.level < qos.profile.gate >> 1) {
            guard.owed = 0;
        } else if (qos.fate == ADMITTED && guard.owed > guard.deferrals) {
            guard.owed = guard.owed - 1;
            qos.fate = DROPPED_BY_WEIGHT;
        }
        drops_owed.write(work.slot, guard.owed);
    }
}

// Reads and writes qos.fate. Urgent classes are served ahead of the floors, so here is where floors are kept.
//
// Each class has a clock that advances by `byte_time` for every byte. That of a floor says when its next packet is
// due, and the port remembers which floor is furthest behind. That of an urgent class says whether it is
// within its own rate. Beyond that, it yields while the floor is behind by more than its patience.
// It also leaves the buffer above the full gate to those that keep within their rates.
// A class that borrows its rate from the floors, to keep a loss bound, yields as far as that bound allows.
control KeepFloors(inout qos_t qos, inout work_h work, inout guard_h guard, in bit<48> now_us) {
    action find_furthest_behind() {
        furthest_behind.read(guard.other, work.row);
        floor_byte_time.read(work.byte_time, guard.other);
        class_clock.read(work.clock, guard.other);
        departed.read(work.departed, guard.other);
        work.cell = guard.other << 2;
        arrivals.read(work.count, work.cell);
        guard.other_lag = work.count == work.departed || work.byte_time == 0 ? 0 : work.now - work.clock;
    }

    apply {
        work.now = MOMENT(now_us);
        class_clock.read(work.clock, work.slot);
        work.lag = work.now - work.clock;
        if (work.lag < -guard.most_lead) {  // after a change of rate, or a wrap
            work.lag = -guard.most_lead;
        }

        if (guard.yields == 1) {
            if (work.lag > 0) {
                work.lag = 0;
            }
            if (qos.fate == ADMITTED && (work.lag < -guard.lead || guard.borrows == 1)) {
                find_furthest_behind();
                if (work.lag < -guard.lead && guard.is_congested == 1 && work.level > guard.full_gate) {
                    qos.fate = DROPPED_BY_OVERFLOW;
                } else if (guard.other_lag > guard.patience) {
                    loss_credit.read(work.balance, work.slot);
                    if (work.lag < -guard.lead) {
                        qos.fate = DROPPED_BY_CAP;
                    } else if (work.balance >= ONE) {
                        qos.fate = DROPPED_BY_CAP;
                        work.balance = work.balance - ONE;
                        loss_credit.write(work.slot, work.balance);
                    }
                }
            }
            if (qos.fate == ADMITTED && work.lag >= -guard.lead) {
                work.lag = work.lag - (moment_t)((work.frame >> 32) * guard.byte_time);
            }
        } else if (work.lag > 0) {
            work.cell = work.slot << 2;
            arrivals.read(work.count, work.cell);
            departed.read(work.departed, work.slot);
            if (work.count == work.departed) {  // nothing is owed to an empty queue
                work.lag = 0;
            } else if (work.lag > guard.lead) {  // the scheduler would not make up for more
                work.lag = guard.lead;
            }
            if (qos.fate != ADMITTED) {
                floor_refused.write(work.slot, work.now);
            }
            find_furthest_behind();
            if (work.lag >= guard.other_lag) {
                furthest_behind.write(work.row, work.slot);
            }
        }
        work.clock = work.now - work.lag;
        class_clock.write(work.slot, work.clock);
    }
}

// The second pass. Reads qos.delay_us, and advances the clock of a floor by the frame that leaves.
control ServeFloor(in qos_t qos, inout work_h work, in bit<48> now_us, in bit<32> frame_bytes) {
    apply {
        floor_byte_time.read(work.byte_time, work.slot);
        if (work.byte_time != 0) {
            work.now = MOMENT(now_us);
            work.cost = (moment_t)((bit<64>)frame_bytes * work.byte_time);
            class_clock.read(work.clock, work.slot);
            work.lag = work.now - work.clock;
            // It was not due before it came, unless the class has had to drop packets that were.
            if (work.lag > MOMENT(qos.delay_us)) {
                floor_refused.read(work.refused, work.slot);
                if (work.now - work.refused > MOMENT(qos.delay_us)) {
                    work.lag = MOMENT(qos.delay_us);
                }
            }
            if (work.lag >= 0) {
                work.lag = work.lag - work.cost;
            } else if (work.lag > -work.cost) {  // service beyond the floor is not held against the class
                work.lag = -work.cost;
            }
            work.clock = work.now - work.lag;
            class_clock.write(work.slot, work.clock);
        }
    }
}

#endif
