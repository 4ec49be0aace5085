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

// machine.cpp defines the rest. These are as pure as a formula, since nothing changes the packet that came in:
#define P4QOS_LOADS(X) X(Load) X(LoadVarbit)
// These must run in their order. Those up to Lookup also write slot[d], masked:
// clang-format off
#define P4QOS_EFFECTS(X) \
  X(ReadRegister) X(Hash) X(Random) X(Meter) X(DirectMeter) X(Lookup) \
  X(Key) X(Put) X(Copy) X(PutPayload) X(WriteRegister) X(Count) X(NoteHeader) X(NoteLookup) X(NoteMetadata) \
  X(Explore) X(Leave) X(Stop)
// clang-format on

#define P4QOS_OPS(X, Y) P4QOS_FORMULAS(Y) P4QOS_LOADS(X) P4QOS_EFFECTS(X) X(Jump) P4QOS_TESTS(Y)

#define P4QOS_NAME(name) name,
#define P4QOS_NAME_OF(name, formula) name,
enum class Op : std::uint16_t { P4QOS_OPS(P4QOS_NAME, P4QOS_NAME_OF) };
#undef P4QOS_NAME
#undef P4QOS_NAME_OF

constexpr bool is_formula(Op op) { return op < Op::Load; }
constexpr bool is_pure(Op op) { return op < Op::ReadRegister; }
constexpr bool has_result(Op op) { return op <= Op::Lookup; }
constexpr bool has_target(Op op) { return op >= Op::Jump; }
constexpr bool is_test(Op op) { return op > Op::Jump; }

constexpr Op opposite(Op test) {
  constexpr int first = static_cast<int>(Op::IfEqual);
  return static_cast<Op>(first + ((static_cast<int>(test) - first) ^ 1));
}

// Of a formula or a test.
Word evaluate(Op op, Word a, Word b, Word c = 0);

// Why the code stops, which is the n of a Stop. After the first two, nothing reads the packet's slots.
enum Ending : std::int32_t { kSent, kDropped, kParsed, kIngressRequest, kEgressClone, kRecirculation };

// Slots through which the code and simple_switch's steps between pipelines talk.
enum : Slot {
  kZero,  // a constant, and every operand that is not used
  kNowUs,
  kEnd,     // of the input
  kCursor,  // the first byte that the parser has not taken
  kLoops,   // of the parser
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

// Copies go in whole blocks of this size, so every buffer has that much to spare at its end.
constexpr std::size_t kBlock = 32;
constexpr std::size_t kPacketStart = kBlock;  // in the input, so that position 0 can stand for none
constexpr int kMaxPutBits = 56;               // with the 7 bits that may be left over, one word
constexpr int kMaxDataWords = 1024;           // of a table entry
constexpr int kPathSlots = 1 << 14;

struct Instruction {
  Op op = Op::Stop;
  Slot d = kZero, a = kZero, b = kZero, c = kZero;
  std::int32_t n = 0;  // an index, or a label that the assembler turns into a distance
  Word mask = kOnes;
};
using Code = std::vector<Instruction>;

// In order: the slots above, fields, temporaries, the last lookup's result, constants. kPathSlots stay free.
class Slots {
 public:
  Slot add(int count = 1);
  void end_fields();
  Slot constant(Word value);
  [[nodiscard]] bool is_constant(Slot slot) const { return slot == kZero || slot >= first_constant; }

  std::vector<Word> values = std::vector<Word>(kFirstField);
  Slot first_temporary = 0;
  Slot first_looked_up = 0;
  Slot first_constant = 0;

 private:
  std::map<Word, Slot> constants_;
};

// Appends instructions.
class Assembler {
 public:
  explicit Assembler(Slots& memory) : slots(memory) {}

  void emit(const Instruction& instruction);
  Slot compute(Op op, Slot a, Slot b = kZero, Slot c = kZero, Word mask = kOnes, std::int32_t n = 0);
  Slot temporary();
  void free_temporaries() { temporaries_ = 0; }
  Slot constant(Word value) { return slots.constant(value); }
  void move(Slot to, Slot from, Word mask = kOnes) { emit({Op::Move, to, from, kZero, kZero, 0, mask}); }
  Label label();
  void place(Label label) { places_[label] = here(); }
  [[nodiscard]] std::int32_t here() const { return static_cast<std::int32_t>(code_.size()); }
  [[nodiscard]] bool is_placed(Label label) const { return places_[label] >= 0; }
  void jump(Label target, Op op = Op::Jump, Slot a = kZero, Slot b = kZero) { emit({op, kZero, a, b, kZero, target}); }
  Code finish();

  Slots& slots;

 private:
  Code code_;
  std::vector<std::int32_t> places_;
  int temporaries_ = 0;
};

}  // namespace p4qos::executor
