// The macros of shared/steps.p4, for v1model: a step reads a cell, runs the body and writes the cell back.
#ifndef P4QOS_V1MODEL_STEPS_P4
#define P4QOS_V1MODEL_STEPS_P4

#include "../shared/steps.p4"

typedef bit<64> sum_t;
typedef bit<64> pair_t;  // the first word in the upper half

#define WORK header  // BMv2 clears a struct for every packet, but a header only when it is made valid
#define REGISTER(T, I, NAME, SIZE) register<T>(SIZE) NAME;
#define OPEN_REGISTER(T, I, NAME, SIZE)

#define ON_CELL(CELLS, HELD, WHAT)                  \
    CELLS.read(STEP_ROOM.HELD, STEP_ROOM.index);    \
    WHAT                                            \
    CELLS.write(STEP_ROOM.index, STEP_ROOM.HELD);
#define ON_word_t(CELLS, BODY, ...) ON_CELL(CELLS, word, BODY(STEP_ROOM.word, __VA_ARGS__))
#define ON_signed_t(CELLS, BODY, ...) ON_CELL(CELLS, signed_word, BODY(STEP_ROOM.signed_word, __VA_ARGS__))
#define ON_sum_t(CELLS, BODY, ...) ON_CELL(CELLS, long_word, BODY(STEP_ROOM.long_word, __VA_ARGS__))
#define ON_pair_t(CELLS, BODY, ...) ON_CELL(CELLS, long_word,    \
    STEP_ROOM.word = STEP_ROOM.long_word[63:32];                 \
    STEP_ROOM.second_word = STEP_ROOM.long_word[31:0];           \
    BODY(STEP_ROOM.word, STEP_ROOM.second_word, __VA_ARGS__)     \
    STEP_ROOM.long_word = STEP_ROOM.word ++ STEP_ROOM.second_word;)

#define UPDATE(NAME, T, I, CELLS, INDEX, ...) \
    action NAME() { STEP_ROOM.index = (bit<32>)(INDEX); ON_##T(CELLS, __VA_ARGS__) }
#define STEP(NAME, T, I, CELLS, INDEX, R, RESULT, ...) UPDATE(NAME, T, I, CELLS, INDEX, __VA_ARGS__, RESULT)

#define INDEXER(NAME, WIDTH)
#define CUT(NAME, BITS) BITS
#define JOIN(NAME, HIGH, LOW) HIGH ++ LOW
#define LESSER(A, B) (A - (A |-| B))

#define PIPE_SLOT(qos) ((bit<32>)qos.pipe << PIPE_SHIFT | (bit<32>)qos.slot)
#define PIPE_ROW(qos) qos.pipe ++ qos.row
#define METER(NAME) meter(PIPE_SLOTS, MeterType.bytes) NAME;
#define COLOUR(NAME, qos, RESULT) STEP_ROOM.index = PIPE_SLOT(qos); NAME.execute_meter(STEP_ROOM.index, RESULT);

#endif
