// The multistage filter (Estan and Varghese, 2002). Reads the flow's buckets, signature and size, and the
// port's settings. Writes flow.first_is_new and flow.second_is_new.
//
// Nothing is ever cleared. A step takes two operands, so one word, `credit`, is both the threshold and the period:
// its low byte changes with each period. A bucket that finds another credit starts from it, and then counts down.
// That first packet is not counted, and the controller takes a frame off the threshold to make up for it.
#ifndef P4QOS_FLOWS_FILTER_P4
#define P4QOS_FLOWS_FILTER_P4

#include "work.p4"

#define STEP_ROOM flow.step

#define charge(bytes_left, period, credit, size, holds) \
    holds = 0;                                          \
    if (period != credit || bytes_left > size) {        \
        holds = 1;                                      \
    }                                                   \
    if (period != credit) {                             \
        bytes_left = credit;                            \
    } else {                                            \
        bytes_left = bytes_left |-| size;               \
    }                                                   \
    period = credit;

// A flow leaves its signature in two places, so that two flows which share one of them do not report each other
// again and again.
control ReportOnce(inout flow_work_t flow) {
    INDEXER(first_cell, 14)
    REGISTER(word_t, bit<14>, reported_first, REPORTED_CELLS)
    STEP(sign_first, word_t, bit<14>, reported_first, CUT(first_cell, flow.print[13:0]),
         bit<1>, flow.first_is_new, REPLACE, flow.signature)

    INDEXER(second_cell, 14)
    REGISTER(word_t, bit<14>, reported_second, REPORTED_CELLS)
    STEP(sign_second, word_t, bit<14>, reported_second, CUT(second_cell, flow.print[29:16]),
         bit<1>, flow.second_is_new, REPLACE, flow.signature)

    apply {
        sign_first();
        sign_second();
    }
}

// The architecture gives the size of a stage, as STAGE_BUCKETS.
control PassStages(inout flow_work_t flow) {
#define STAGE(N)                                                     \
    OPEN_REGISTER(pair_t, bit<16>, filter_stage##N, STAGE_BUCKETS)   \
    STEP(count##N, pair_t, bit<16>, filter_stage##N, flow.bucket##N, \
         bit<1>, flow.holds##N, charge, flow.watch.credit, flow.size)
    STAGE(0)
    STAGE(1)
    STAGE(2)
    STAGE(3)
#undef STAGE

    // A serial stage sees only the packets that no stage before it holds back.
#define REACHES(N, PASSED) (flow.watch.later_stages[N - 1:N - 1] == 1 && (flow.watch.is_serial == 0 || PASSED))
    apply {
        if (flow.watch.is_on == 1) {
            count0();
        }
        if (REACHES(1, flow.holds0 == 0)) {
            count1();
        }
        if (REACHES(2, flow.holds0 == 0 && flow.holds1 == 0)) {
            count2();
        }
        if (REACHES(3, flow.holds0 == 0 && flow.holds1 == 0 && flow.holds2 == 0)) {
            count3();
        }
        if (flow.watch.is_on == 1 && flow.holds0 == 0 && flow.holds1 == 0 && flow.holds2 == 0 && flow.holds3 == 0) {
            ReportOnce.apply(flow);
        }
    }
#undef REACHES
}

#undef charge
#undef STEP_ROOM

#endif
