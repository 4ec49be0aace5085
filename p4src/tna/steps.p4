// The macros of shared/steps.p4, for Tofino: a step is a RegisterAction.
#ifndef P4QOS_TNA_STEPS_P4
#define P4QOS_TNA_STEPS_P4

#include "../shared/steps.p4"

typedef bit<32> sum_t;

struct pair_t {
    word_t first;
    word_t second;
}

#define WORK struct
#define REGISTER(T, I, NAME, SIZE) Register<T, I>(SIZE) NAME;
#define OPEN_REGISTER REGISTER

#define HELD_word_t held
#define HELD_signed_t held
#define HELD_sum_t held
#define HELD_pair_t held.first, held.second
#define EXPAND(BODY, ...) BODY(__VA_ARGS__)

#define STEP(NAME, T, I, CELLS, INDEX, R, RESULT, BODY, ...)                                     \
    RegisterAction<T, I, R>(CELLS) NAME##_step = {                                               \
        void apply(inout T held, out R result) { EXPAND(BODY, HELD_##T, __VA_ARGS__, result) }   \
    };                                                                                           \
    action NAME() { RESULT = NAME##_step.execute(INDEX); }

#define UPDATE(NAME, T, I, CELLS, INDEX, BODY, ...)                        \
    RegisterAction<T, I, T>(CELLS) NAME##_step = {                         \
        void apply(inout T held) { EXPAND(BODY, HELD_##T, __VA_ARGS__) }   \
    };                                                                     \
    action NAME() { NAME##_step.execute(INDEX); }

#define INDEXER(NAME, WIDTH) Hash<bit<WIDTH>>(HashAlgorithm_t.IDENTITY) NAME;
#define CUT(NAME, BITS) NAME.get({ BITS })
#define JOIN(NAME, HIGH, LOW) NAME.get({ HIGH, LOW })
#define LESSER min

#define PIPE_SLOT(qos) qos.slot
#define PIPE_ROW(qos) qos.row
#define METER(NAME) Meter<slot_t>(SLOTS, MeterType_t.BYTES) NAME;
#define COLOUR(NAME, qos, RESULT) RESULT = NAME.execute(index = qos.slot, adjust_byte_count = FCS_BYTES);

#endif
