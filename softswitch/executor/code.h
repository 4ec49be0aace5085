// The register machine that programs are compiled for. Every operand, constants included, is a 64-bit slot.
#pragma once

#include <map>
#include <vector>

#include "executor/bits.h"

namespace p4qos::executor {

using Slot = std::uint16_t;
using Label = std::int32_t;

// slot[d] = (the formula of slots a, b and c) & mask
#define P4QOS_FORMULAS(X)                                                 \
  X(Move, a)                                                              \
  X(Add, a + b)                                                           \
  X(Sub, a - b)                                                           \
  X(Mul, (a * b))                                                         \
  X(Div, b != 0 ? a / b : 0)                                              \
  X(Mod, b != 0 ? a % b : 0)                                              \
  X(And, (a & b))                                                         \
  X(Or, a | b)                                                            \
  X(Xor, a ^ b)                                                           \
  X(Shl, b < 64 ? a << b : 0)                                             \
  X(Shr, b < 64 ? a >> b : 0)                                             \
  X(Sar, static_cast<Word>(static_cast<int64_t>(a) >> (b < 64 ? b : 63))) \
  X(Pack, a << b % 64 | c)                                                \
  X(Equal, static_cast<Word>(a == b))                                     \
  X(Less, static_cast<Word>(a < b))                                       \
  X(Select, a != 0 ? b : c)                                               \
  X(AddUpTo, a + b < a || a + b > c ? c : a + b)                          \
  X(SubDownToZero, a > b ? a - b : 0)

// Go to n if the test of slots a and b holds. Each stands beside its opposite.
#define P4QOS_TESTS(X) X(IfEqual, a == b) X(IfUnequal, a != b) X(IfLess, a < b) X(IfNotLess, a >= b)

// machine.cpp defines the rest. These only write slot[d], masked:
#define P4QOS_READS(X) X(Load) X(LoadVarbit) X(Data) X(ReadRegister)
// These have an effect too, and all after DirectMeter have only that:
// clang-format off
#define P4QOS_EFFECTS(X) \
  X(Lookup) X(Hash) X(Random) X(Meter) X(DirectMeter) \
  X(Key) X(Put) X(Copy) X(PutPayload) X(WriteRegister) X(Count) X(NoteHeader) X(NoteLookup) X(Stop)
// clang-format on
// These go to n, or may:
#define P4QOS_JUMPS(X) X(Jump) X(Loop) X(Extract)

#define P4QOS_OPS(X, Y) P4QOS_FORMULAS(Y) P4QOS_READS(X) P4QOS_EFFECTS(X) P4QOS_JUMPS(X) P4QOS_TESTS(Y)

#define P4QOS_NAME(name) name,
#define P4QOS_NAME_OF(name, formula) name,
enum class Op : std::uint16_t { P4QOS_OPS(P4QOS_NAME, P4QOS_NAME_OF) Place };  // Place marks label n until linking
#undef P4QOS_NAME
#undef P4QOS_NAME_OF

constexpr bool is_formula(Op op) { return op < Op::Load; }
constexpr bool has_effect(Op op) { return op >= Op::Lookup; }
constexpr bool has_result(Op op) { return op <= Op::DirectMeter; }
constexpr bool has_target(Op op) { return op >= Op::Jump && op != Op::Place; }
constexpr bool is_test(Op op) { return op >= Op::IfEqual && op != Op::Place; }

// Slots through which the code and simple_switch's steps between pipelines talk.
enum : Slot {
  kZero,  // a constant, and every operand that is not used
  kNowUs,
  kEgressPort,
  kLength,  // follows setValid and setInvalid
  kExited,
  kCloneSession,  // plus kCloneRequested
  kCloneList,
  kDigestList,
  kResubmitList,
  kRecirculateList,
  kTruncation,  // the complement of the greatest length, so that 0 is none
  kFirstField
};
constexpr Word kCloneRequested = 0x8000;
constexpr Word kDropPort = 511;

struct Instruction {
  Op op = Op::Stop;
  Slot d = kZero, a = kZero, b = kZero, c = kZero;
  std::int32_t n = 0;  // an index, or a label that linking turns into a distance
  Word mask = kOnes;
};
using Code = std::vector<Instruction>;

// In order: the slots above, fields, temporaries, constants.
class Slots {
 public:
  Slot add(int count = 1);
  void end_fields();
  Slot constant(Word value);
  [[nodiscard]] bool is_constant(Slot slot) const { return slot == kZero || slot >= first_constant; }

  std::vector<Word> values = std::vector<Word>(kFirstField);
  Slot first_temporary = 0;
  Slot first_constant = 0;

 private:
  std::map<Word, Slot> constants_;
};

// Appends instructions. Only Loop may go to a label that is already placed.
class Assembler {
 public:
  explicit Assembler(Slots& memory) : slots(memory) {}

  void emit(const Instruction& instruction);
  Slot compute(Op op, Slot a, Slot b = kZero, Slot c = kZero, Word mask = kOnes, std::int32_t n = 0);
  Slot temporary();
  // Not at every call, so that a later statement can use what an earlier one computed.
  void free_temporaries() { temporaries_ = temporaries_ < 64 ? temporaries_ : 0; }
  Slot constant(Word value) { return slots.constant(value); }
  void move(Slot to, Slot from, Word mask = kOnes) { emit({Op::Move, to, from, kZero, kZero, 0, mask}); }
  Label label();
  void place(Label label);
  [[nodiscard]] bool is_placed(Label label) const { return placed_[label]; }
  void jump(Label target, Op op = Op::Jump, Slot a = kZero, Slot b = kZero) { emit({op, kZero, a, b, kZero, target}); }
  Code finish();

  Slots& slots;

 private:
  Code code_;
  std::vector<bool> placed_;
  int temporaries_ = 0;
};

using SlotSet = std::vector<std::uint8_t>;  // one flag for each slot below the constants

// Shortens the code, given the slots that are zero at its start and those that are read after it.
void optimize(Code& code, Slots& slots, const SlotSet& zero, const SlotSet& wanted);
// The slots that the code, or what follows it, may read before the code has written them.
SlotSet needed_by(Code code, const Slots& slots, const SlotSet& wanted);
void link(Code& code);

}  // namespace p4qos::executor
