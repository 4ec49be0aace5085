#include "executor/code.h"

#include "executor/json.h"

namespace p4qos::executor {
namespace {

constexpr int kTemporaries = 1024;
constexpr std::size_t kMaxInstructions = 500'000;

}  // namespace

Word evaluate(Op op, Word a, Word b, Word c) {
#define P4QOS_CASE(name, formula) \
  case Op::name: return formula;
  switch (op) {
    P4QOS_FORMULAS(P4QOS_CASE)
    P4QOS_TESTS(P4QOS_CASE)
    default: return 0;
  }
#undef P4QOS_CASE
}

Slot Slots::add(int count) {
  const std::size_t first = values.size();
  if (first + count > UINT16_MAX - kPathSlots) refuse("a program with this many fields and constants");
  values.resize(first + count);
  return static_cast<Slot>(first);
}

void Slots::end_fields() {
  first_temporary = add(kTemporaries);
  first_looked_up = add(1 + kMaxDataWords);
  first_constant = add(0);
}

Slot Slots::constant(Word value) {
  if (value == 0) return kZero;
  Slot& slot = constants_[value];
  if (slot == kZero) {
    slot = add();
    values[slot] = value;
  }
  return slot;
}

void Assembler::emit(const Instruction& instruction) {
  if (code_.size() == kMaxInstructions) refuse("a pipeline of this length");
  code_.push_back(instruction);
}

Slot Assembler::temporary() {
  if (temporaries_ == kTemporaries) refuse("a statement of this size");
  return static_cast<Slot>(slots.first_temporary + temporaries_++);
}

Slot Assembler::compute(Op op, Slot a, Slot b, Slot c, Word mask, std::int32_t n) {
  const Slot result = temporary();
  emit({op, result, a, b, c, n, mask});
  return result;
}

Label Assembler::label() {
  places_.push_back(-1);
  return static_cast<Label>(places_.size() - 1);
}

Code Assembler::finish() {
  for (std::int32_t i = 0; i < here(); ++i) {
    if (has_target(code_[i].op)) code_[i].n = places_[code_[i].n] - i;
  }
  return std::move(code_);
}

}  // namespace p4qos::executor
