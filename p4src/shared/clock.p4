// Reads the time and queue.tick_shift. Writes queue.step.
#ifndef P4QOS_CLOCK_P4
#define P4QOS_CLOCK_P4

#include "steps.p4"
#include "virtual_queue.p4"

#define STEP_ROOM step

control FollowClock(in bit<32> now_us, in qos_t qos, inout virtual_queue_t queue, inout step_t step) {
    // Tofino shifts only by a constant.
#define SHIFT(N) action shift_##N() { queue.tick = now_us >> N; }
    SHIFT(1) SHIFT(2) SHIFT(3) SHIFT(4) SHIFT(5) SHIFT(6) SHIFT(7) SHIFT(8)
    SHIFT(9) SHIFT(10) SHIFT(11) SHIFT(12) SHIFT(13) SHIFT(14) SHIFT(15) SHIFT(16)
#undef SHIFT
    action stand_still() { queue.tick = 0; }

    table count_ticks {
        key = { queue.tick_shift : exact @name("tick_shift"); }
        actions = {
            shift_1; shift_2; shift_3; shift_4; shift_5; shift_6; shift_7; shift_8;
            shift_9; shift_10; shift_11; shift_12; shift_13; shift_14; shift_15; shift_16; stand_still;
        }
        const entries = {
            1 : shift_1(); 2 : shift_2(); 3 : shift_3(); 4 : shift_4(); 5 : shift_5();
            6 : shift_6(); 7 : shift_7(); 8 : shift_8(); 9 : shift_9(); 10 : shift_10();
            11 : shift_11(); 12 : shift_12(); 13 : shift_13(); 14 : shift_14(); 15 : shift_15();
            32 : stand_still();
        }
        const default_action = shift_16();
    }

    OPEN_REGISTER(word_t, row_t, last_tick, ROWS)
    STEP(follow, word_t, row_t, last_tick, PIPE_ROW(qos), bit<8>, queue.step, follow_clock, queue.tick)

    apply {
        count_ticks.apply();
        follow();
    }
}

#undef STEP_ROOM

#endif
