// BMv2 computes with unbounded integers. Here each expression knows a bound on its value, and yields code for just
// those 64-bit words of its two's complement that are asked for.
#pragma once

#include <deque>

#include "executor/code.h"

namespace p4qos::executor {

struct Expression {
  enum Kind {
    kConstant,
    kSlots,   // held in slots from `slot` on
    kPacket,  // `bits` bits of the packet, `offset` bits after the position in `slot`
    kVarbit,
    kBinary,
    kShiftLeft,  // by `offset`
    kShiftRight,
    kSignExtend,
    kSelect,
    kBoth,
    kEither,
    kNot
  };
  Kind kind = kConstant;
  int bits = 0;           // the value is below 2^bits,
  bool negative = false;  // and no less than -2^bits if this is set, or else 0
  Expression *a = nullptr, *b = nullptr, *c = nullptr;
  Op op = Op::Move;
  Slot slot = kZero;
  int offset = 0;
  Number constant = {};
  std::map<int, Slot> computed = {};  // so an expression must not be used on a path that skips its first use
};
using Value = Expression*;

class Expressions {
 public:
  explicit Expressions(Assembler& code) : code_(code) {}

  Value constant(Number number);
  Value constant(Word value) { return constant(Number{value}); }
  Value leaf(Expression::Kind kind, int bits, Slot slot, int offset = 0);
  Value binary(Op op, Value a, Value b);
  Value both(Value a, Value b) { return add({Expression::kBoth, 1, false, truth(a), truth(b)}); }
  Value either(Value a, Value b) { return add({Expression::kEither, 1, false, truth(a), truth(b)}); }
  Value negation(Value a) { return add({Expression::kNot, 1, false, truth(a)}); }
  Value truth(Value a);
  Value select(Value condition, Value yes, Value no);
  Value sign_extend(Value a, int width);
  Value saturate(Value a, int width, bool is_signed);

  Slot word(Value value, int index = 0);
  Slot masked_word(Value value, int index, Word mask);
  // Goes to `target` if the condition's truth is `when`.
  void jump_if(Value condition, bool when, Label target);

 private:
  Value add(Expression expression) { return &all_.emplace_back(std::move(expression)); }
  Value shift(Op op, Value a, Value b);
  Slot compute(Value value, int index);
  Slot compute_binary(Value value, int index);
  Slot load(Slot origin, int offset, int width);
  Slot window(Value value, int start);
  Slot carry(Value value, int index);
  Slot compare(Value value);

  Assembler& code_;
  std::deque<Expression> all_;
};

}  // namespace p4qos::executor
