// How the shared controls keep state. They are written for Tofino's stateful ALU: a packet touches a register
// once, in a *step* with two words of state, two comparisons, two operands and one result.
//
// The steps.p4 of each architecture defines these macros, and is included before any control that uses them.
//
//   REGISTER(T, I, NAME, SIZE)       Cells of the type T (word_t, signed_t, sum_t or pair_t), by an index of the type I.
//   OPEN_REGISTER(T, I, NAME, SIZE)  The same, but v1model declares it itself, since its other controls use it too.
//   STEP(NAME, T, I, REGISTER, INDEX, R, RESULT, BODY, OPERANDS...)
//                                    The action NAME: BODY(the cell's words, OPERANDS..., RESULT), with RESULT an R.
//   UPDATE(NAME, T, I, REGISTER, INDEX, BODY, OPERANDS...)  A step without a result.
//   INDEXER(NAME, WIDTH)             For an index that is not a whole field: CUT(NAME, BITS) or JOIN(NAME, HIGH, LOW).
//   PIPE_SLOT(qos), PIPE_ROW(qos)    The indexes of what each pipe keeps for itself.
//   METER(NAME)                      Of bytes, by PIPE_SLOT. COLOUR(NAME, qos, RESULT) charges the packet to it.
//
// A body is a macro, because a function copies its arguments: Tofino's ALU has no room for the copies, and BMv2
// would clear them for every packet. For the same reason a file with steps names its STEP_ROOM, a step_t.
#ifndef P4QOS_STEPS_P4
#define P4QOS_STEPS_P4

typedef bit<32> word_t;
typedef int<32> signed_t;

// Where v1model holds a cell between reading and writing it.
struct step_t {
    bit<32> index;
    word_t word;
    word_t second_word;
    signed_t signed_word;
    bit<64> long_word;
}

#define ADD_TO(sum, amount) sum = sum + amount;

#define ADD_AND_READ(sum, amount, result) \
    sum = sum + amount;                   \
    result = sum;

#define EXCHANGE(held, value, before) \
    before = held;                    \
    held = value;

#define REPLACE(held, value, differed) \
    differed = 0;                      \
    if (held != value) {               \
        differed = 1;                  \
    }                                  \
    held = value;

#endif
