// CoDel (RFC 8289). Reads aqm.ahead_bytes and work.level. Writes qos.fate or the stamp's mark.
//
// CoDel judges a packet as it leaves, and its drops take no link time. In a FIFO of a known rate, the moment at which
// a packet will leave is known when it comes. So this runs in the first pass, on a clock that is ahead by the
// packet's wait, and picks the packets that a drop at the head would.
#ifndef P4QOS_V1MODEL_AQM_CODEL_P4
#define P4QOS_V1MODEL_AQM_CODEL_P4

#include "../registers.p4"

// Reads aqm.drops and aqm.interval. Adds interval / sqrt(drops) to aqm.due.
control ScheduleCodelDrop(inout work_h work, inout aqm_work_h aqm) {
#define HALVE_ROOT(BITS)                       \
    if (work.count >> (2 * BITS) != 0) {       \
        work.count = work.count >> (2 * BITS); \
        aqm.root = aqm.root >> BITS;           \
    }
#define REFINE_ROOT aqm.root = aqm.root * ((3 << 30) - (aqm.root * aqm.drops * aqm.root >> 30)) >> 31;

    apply {
        // A guess within a factor of 1.4, which five of Newton's steps bring within a millionth.
        work.count = aqm.drops;
        aqm.root = (7 << 30) / 10;
        HALVE_ROOT(8) HALVE_ROOT(4) HALVE_ROOT(2) HALVE_ROOT(1)
        REFINE_ROOT REFINE_ROOT REFINE_ROOT REFINE_ROOT REFINE_ROOT
        aqm.due = aqm.due + (moment_t)(((bit<64>)aqm.interval >> 20) * aqm.root >> 10);
    }

#undef HALVE_ROOT
#undef REFINE_ROOT
}

// Reads the settings in aqm, and work.byte_time.
control JudgeByCodel(inout qos_t qos, inout work_h work, inout aqm_work_h aqm, in bit<2> ecn, inout stamp_h stamp) {
    const bit<2> BELOW = 0;
    const bit<2> ABOVE = 1;  // the target, but not yet for an interval
    const bit<2> DROPPING = 2;
    const bit<64> MOST_DROPS = 0xffffffff;

    register<moment_t>(ROWS) codel_link_free;  // when all that was admitted will have been sent
    register<bit<2>>(ROWS) codel_phase;
    register<moment_t>(ROWS) codel_bad_from;
    register<moment_t>(ROWS) codel_next_drop;
    register<bit<64>>(ROWS) codel_drops;        // the RFC's count
    register<bit<64>>(ROWS) codel_first_drops;  // and its lastcount

    apply {
        // The wait is the backlog's time, and the rest of the frame that is being sent. Only that rest comes from
        // the clock, so a link that is not quite at its rate cannot lead it astray.
        codel_link_free.read(work.clock, work.row);
        work.now = MOMENT(stamp.arrival_us);
        work.cost = (moment_t)((bit<64>)aqm.ahead_bytes * work.byte_time);
        work.lag = work.clock - work.now - work.cost;
        work.clock = (moment_t)((bit<64>)aqm.spared_bytes * work.byte_time);
        if (work.lag < 0) {
            work.lag = 0;
        } else if (work.lag > work.clock) {
            work.lag = work.clock;
        }
        work.lag = work.lag + work.cost;
        work.now = work.now + work.lag;

        codel_phase.read(aqm.phase, work.row);
        if (work.lag < aqm.target || aqm.ahead_bytes <= aqm.spared_bytes) {
            aqm.phase = BELOW;
        } else if (aqm.phase == BELOW) {
            aqm.phase = ABOVE;
            aqm.due = work.now + aqm.interval;
            codel_bad_from.write(work.row, aqm.due);
        } else {
            codel_next_drop.read(aqm.due, work.row);
            work.clock = aqm.due;
            if (aqm.phase == ABOVE) {
                codel_bad_from.read(work.clock, work.row);
            }
            if (work.now - work.clock >= 0) {
                codel_drops.read(aqm.drops, work.row);
                if (aqm.phase == ABOVE) {
                    codel_first_drops.read(work.count, work.row);
                    aqm.drops = aqm.drops - work.count;
                    if (aqm.drops == 0 || (bit<64>)(work.now - aqm.due) >= (bit<64>)aqm.interval << 4) {
                        aqm.drops = 1;
                    }
                    codel_first_drops.write(work.row, aqm.drops);
                    aqm.due = work.now;
                    aqm.phase = DROPPING;
                } else if (aqm.drops < MOST_DROPS) {
                    aqm.drops = aqm.drops + 1;
                }
                codel_drops.write(work.row, aqm.drops);
                ScheduleCodelDrop.apply(work, aqm);
                codel_next_drop.write(work.row, aqm.due);
                AQM_SIGNAL()
            }
        }
        codel_phase.write(work.row, aqm.phase);

        if (qos.fate == ADMITTED) {
            work.clock = work.now + (moment_t)((bit<64>)work.charged_bytes * work.byte_time);
            codel_link_free.write(work.row, work.clock);
        }
    }
}

// A packet that is dropped at the head takes room until it gets there, which sets the wait in a full buffer. So these
// count, in the buffer's unit, all that CoDel has dropped, and the part of it that would have reached the head.
register<bit<32>>(ROWS) codel_condemned;
register<bit<32>>(ROWS) codel_released;

// The first pass. CoDel has no deadline, so in that field a packet takes the first count to the second pass.
control AqmCodel(inout qos_t qos, inout work_h work, inout aqm_work_h aqm, in bit<2> ecn, inout stamp_h stamp) {
    action set_codel(bit<32> target_us, bit<32> interval_us, bit<64> byte_time, bit<32> full_frame_bytes,
                     bit<1> takes_marks) {
        aqm.target = MOMENT(target_us);
        aqm.interval = MOMENT(interval_us);
        aqm.spared_bytes = full_frame_bytes;
        aqm.takes_marks = takes_marks;
        work.byte_time = byte_time;
    }

    table aqm_codel {
        key = { qos.row : exact @name("row"); }
        actions = { set_codel; @defaultonly NoAction; }
        const default_action = NoAction();
        size = ROWS;
    }

    apply {
        if (aqm_codel.apply().hit) {
            codel_condemned.read(aqm.condemned, work.row);
            if (aqm.ahead_bytes == 0) {
                codel_released.write(work.row, aqm.condemned);
            }
            codel_released.read(aqm.released, work.row);
            qos.profile.deadline_us = aqm.condemned;
            stamp.port = stamp.port | STAMP_IN_CODEL;

            if (aqm.condemned - aqm.released > qos.profile.limit - work.level) {
                qos.fate = DROPPED_BY_OVERFLOW;
            } else {
                JudgeByCodel.apply(qos, work, aqm, ecn, stamp);
            }
            if (qos.fate == DROPPED_BY_WEIGHT) {
                if (work.buffer_in_bytes == 1) {
                    aqm.condemned = aqm.condemned + work.charged_bytes;
                } else {
                    aqm.condemned = aqm.condemned + 1;
                }
                codel_condemned.write(work.row, aqm.condemned);
            }
        }
    }
}

// The second pass. Reads work.row.
control LeaveCodel(inout work_h work, inout stamp_h stamp) {
    apply {
        codel_released.write(work.row, stamp.deadline_us);
        stamp.deadline_us = 0;
    }
}

#endif
