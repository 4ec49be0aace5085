#include "executor/code.h"

#include "executor/json.h"

namespace p4qos::executor {
namespace {

constexpr int kTemporaries = 1024;
constexpr std::size_t kMaxInstructions = 200'000;

}  // namespace

Slot Slots::add(int count) {
  const std::size_t first = values.size();
  if (first + count > UINT16_MAX) refuse("a program with this many fields and constants");
  values.resize(first + count);
  return static_cast<Slot>(first);
}

void Slots::end_fields() {
  first_temporary = add(kTemporaries);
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
  placed_.push_back(false);
  return static_cast<Label>(placed_.size() - 1);
}

void Assembler::place(Label label) {
  placed_[label] = true;
  jump(label, Op::Place);
}

Code Assembler::finish() {
  emit({Op::Stop});
  placed_.clear();
  return std::exchange(code_, {});
}

void link(Code& code) {
  std::map<Label, std::int32_t> places;
  Code linked;
  for (const Instruction& instruction : code) {
    if (instruction.op == Op::Place) {
      places[instruction.n] = static_cast<std::int32_t>(linked.size());
    } else {
      linked.push_back(instruction);
    }
  }
  for (std::int32_t i = 0; i < static_cast<std::int32_t>(linked.size()); ++i) {
    if (has_target(linked[i].op)) linked[i].n = places.at(linked[i].n) - i;
  }
  code = std::move(linked);
}

}  // namespace p4qos::executor
