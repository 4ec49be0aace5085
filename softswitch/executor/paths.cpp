#include "executor/paths.h"

#include "executor/terms.h"

namespace p4qos::executor {
namespace {

constexpr std::size_t kMostPathCode = 1 << 17;
// A path with more terms leaves for the program's own code. One last step can add an entry's data and a few more.
constexpr std::size_t kMostTerms = 4096;
constexpr std::size_t kSlotsOfWalk = kMostTerms + kMaxDataWords + 64;
constexpr std::size_t kMostConstants = kPathSlots - 2 * kSlotsOfWalk;
constexpr TermId kUntouched = UINT16_MAX;

}  // namespace

// Follows the running packet through the program's code with a term in each slot, and emits a term only when a test or
// an effect needs it. No slot of a path is written twice, so a walk can begin again at the root and find there how each
// test came out. It then emits the same as before, which it skips, until it comes to the branch that is missing.
class Paths::Walk {
 public:
  Walk(Paths& paths, Start start)
      : paths_(paths),
        program_(paths.program_),
        code_(paths.code_),
        is_arrival_(start == kArrival),
        next_(program_.starts[start]),
        at_(paths.roots_[start]),
        free_slot_(paths.first_slot_),
        held_(program_.slots.first_constant, kUntouched) {}

  // Returns whether the path is complete.
  bool go_on() {
    caught_up_ = code_.size();
    while (terms_.size() <= kMostTerms) {
      Instruction in = program_.code[next_];
      if (in.op == Op::Stop && in.n != kSent && in.n != kDropped) break;
      for (Slot* operand : {&in.a, &in.b, &in.c}) *operand = term_in(*operand);
      if (has_target(in.op)) {
        const std::optional<bool> jumps = is_test(in.op) ? decide(in) : true;
        if (!jumps) return false;
        next_ += *jumps ? in.n : 1;
        continue;
      }
      step(in);
      if (in.op == Op::Stop) return true;
      ++next_;
    }
    leave();
    return true;
  }

 private:
  [[nodiscard]] bool starts_as_zero(Slot slot) const {
    return is_arrival_ && slot < program_.slots.first_temporary && slot != kNowUs && slot != kEnd && slot != kLength &&
           slot != program_.ingress_port.slot && slot != program_.packet_length.slot &&
           slot != program_.ingress_timestamp.slot;
  }

  TermId term_in(Slot slot) {
    if (slot == kZero) return 0;
    if (program_.slots.is_constant(slot)) return terms_.constant(program_.slots.values[slot]);
    if (held_[slot] == kUntouched) held_[slot] = starts_as_zero(slot) ? TermId{0} : terms_.unknown(slot);
    return held_[slot];
  }

  Slot constant(Word value) {
    if (value == 0) return kZero;
    const auto next = static_cast<Slot>(paths_.first_slot_ + kSlotsOfWalk + paths_.constants_.size());
    const Slot slot = paths_.constants_.try_emplace(value, next).first->second;
    program_.slots.values[slot] = value;
    return slot;
  }

  Slot slot_of(TermId id) {
    const Term term = terms_[id];
    if (term.known) return constant(*term.known);
    return term.slot != kZero ? term.slot : terms_[id].slot = emit(term.formula, 1);
  }

  void append(const Instruction& in) {
    if (at_++ == code_.size()) code_.push_back(in);
  }

  // Its operands are terms. Returns the first of the slots for its results.
  Slot emit(Instruction in, int results = 0) {
    for (Slot* operand : {&in.a, &in.b, &in.c}) *operand = slot_of(*operand);
    if (results > 0) in.d = std::exchange(free_slot_, free_slot_ + results);
    append(in);
    return in.d;
  }

  void step(const Instruction& in) {
    if (in.op == Op::NoteHeader || in.op == Op::NoteLookup || in.op == Op::NoteMetadata) return;
    if (in.op == Op::Put) return put(in);
    if (in.op == Op::PutPayload) return put_payload(in.a);
    if (is_pure(in.op)) {
      held_[in.d] = terms_.of(in);
      return;
    }
    if (in.op == Op::Copy || in.op == Op::Hash) flush();
    if (in.op == Op::Hash) put_bits_ = 0;
    const int results = in.op == Op::Lookup ? 1 + program_.tables[in.n].data_words : has_result(in.op) ? 1 : 0;
    const Slot first = emit(in, results);
    for (int i = 0; i < results; ++i) held_[in.d + i] = terms_.unknown(first + i);
  }

  // Whether the test holds for this packet; nothing if the machine must first compute its operands.
  std::optional<bool> decide(const Instruction& test) {
    const bool is_equality = test.op == Op::IfEqual || test.op == Op::IfUnequal;
    bool negated = test.op == Op::IfUnequal || test.op == Op::IfNotLess;
    TermId condition = terms_.of({is_equality ? Op::Equal : Op::Less, kZero, test.a, test.b});
    while (!terms_[condition].known && terms_[condition].formula.op == Op::Equal) {  // of a comparison with 0 or 1?
      const Instruction outer = terms_[condition].formula;
      const Op inner = terms_[outer.a].formula.op;
      const Word truth = terms_[outer.b].known.value_or(2);
      if ((inner != Op::Equal && inner != Op::Less) || truth > 1) break;
      condition = outer.a;
      negated ^= truth == 0;
    }
    if (const auto known = terms_[condition].known) return (*known != 0) != negated;

    const Instruction comparison = terms_[condition].formula;
    const Slot a = slot_of(comparison.a), b = slot_of(comparison.b);
    if (at_ > caught_up_) {
      code_.push_back({Op::Explore});
      return std::nullopt;
    }
    const bool holds = branch(comparison.op == Op::Equal ? Op::IfEqual : Op::IfLess, a, b);
    terms_[condition].known = holds ? 1 : 0;
    if (holds && comparison.op == Op::Equal && terms_[comparison.b].known) {
      terms_[comparison.a].known = terms_[comparison.b].known;
    }
    return holds != negated;
  }

  // The first packet to reach a test goes straight on, and one that differs jumps.
  bool branch(Op test, Slot a, Slot b) {
    const std::vector<Word>& values = program_.slots.values;
    const bool holds = evaluate(test, values[a], values[b]) != 0;
    const auto here = static_cast<std::int32_t>(at_);
    append({holds ? opposite(test) : test, kZero, a, b, kZero, -here});
    Instruction& guard = code_[here];
    if ((guard.op == test) == holds) {
      if (guard.n == -here) guard.n = static_cast<std::int32_t>(code_.size()) - here;
      at_ = here + guard.n;
    }
    return holds;
  }

  // Gives every slot what the program's own code would have put there, and goes on in that.
  void leave() {
    flush();
    const bool stops = program_.code[next_].op == Op::Stop;
    Code moves;
    for (Slot slot = 1; slot < (stops ? program_.slots.first_temporary : program_.slots.first_constant); ++slot) {
      const TermId id = held_[slot];
      if (id == kUntouched) continue;
      Slot source = slot_of(id);
      if (source == slot || (source == kZero && starts_as_zero(slot))) continue;
      // Another of these moves may overwrite it.
      if (!program_.slots.is_constant(source)) source = terms_[id].slot = emit({Op::Move, kZero, id}, 1);
      moves.push_back({Op::Move, slot, source});
    }
    for (const Instruction& move : moves) append(move);
    append({Op::Leave, kZero, kZero, kZero, kZero, next_});
  }

  // Fields that are put out as they came in join into one copy, and constants into one word.
  void put(const Instruction& in) {
    put_bits_ += in.n;
    const Term term = terms_[terms_.masked(in.a, in.mask)];
    const Instruction& load = term.formula;
    const auto shift = static_cast<int>(terms_[load.b].known.value_or(0));
    if (load.op == Op::Load && load.mask == in.mask && shift + in.n <= 64) {
      const int end = 8 * load.n + 64 - shift;
      if (!continues_copy(load.a, end - in.n)) {
        flush();
        copy_ = {load.a, end - in.n, 0};
      }
      copy_.end = end;
    } else if (term.known) {
      if (copy_.start != copy_.end || constant_bits_ + in.n > kMaxPutBits) flush();
      constant_ = constant_ << in.n | *term.known;
      constant_bits_ += in.n;
    } else {
      flush();
      emit(in);
    }
  }

  void put_payload(TermId cursor) {
    auto [base, offset] = terms_.position(cursor);
    if (put_bits_ % 8 == 0 && copy_.start % 8 == 0 && continues_copy(base, 8 * offset)) {
      offset = std::exchange(copy_, {}).start / 8;
    }
    flush();
    emit({Op::PutPayload, kZero, base, kZero, kZero, offset});
  }

  [[nodiscard]] bool continues_copy(TermId base, int bit) const {
    return copy_.start != copy_.end && copy_.base == base && copy_.end == bit;
  }

  void flush() {
    const auto put_word = [this](TermId value, int bits) {
      if (bits > 0) emit({Op::Put, kZero, value, kZero, kZero, bits, low_bits(bits)});
    };
    const auto put_unaligned = [&](int from, int to) {
      const TermId shift = terms_.constant(64 - from % 8 - (to - from));
      put_word(terms_.of({Op::Load, kZero, copy_.base, shift, kZero, from / 8}), to - from);
    };
    put_word(terms_.constant(std::exchange(constant_, 0)), std::exchange(constant_bits_, 0));
    const int first = (copy_.start + 7) / 8, last = copy_.end / 8;
    if (first < last) {
      put_unaligned(copy_.start, 8 * first);
      emit({Op::Copy, kZero, copy_.base, terms_.constant(last - first), kZero, first});
      copy_.start = 8 * last;
    }
    put_unaligned(copy_.start, copy_.end);
    copy_ = {};
  }

  Paths& paths_;
  Program& program_;
  Code& code_;
  bool is_arrival_;
  std::int32_t next_;          // in the program's code
  std::size_t at_;             // in the paths' code
  std::size_t caught_up_ = 0;  // the machine has run the path up to here
  Slot free_slot_;
  Terms terms_;
  std::vector<TermId> held_;  // by slot

  // Output that is not emitted yet: bits of the packet after the position `base`, or else a constant.
  struct {
    TermId base = 0;
    int start = 0, end = 0;
  } copy_;
  Word constant_ = 0;
  int constant_bits_ = 0;
  int put_bits_ = 0;
};

Paths::Paths(Program& program) : program_(program), first_slot_(static_cast<Slot>(program.slots.values.size())) {
  program.slots.values.resize(first_slot_ + kPathSlots);
  forget();
}

Paths::~Paths() = default;

void Paths::forget() {
  code_.assign(1, {Op::Explore});
  roots_ = {};
  constants_.clear();
  is_full_ = false;
}

const Instruction* Paths::extend(Start start, const Instruction* from) {
  if (from == code_.data()) {
    if (roots_[start] == 0) roots_[start] = code_.size();
    walk_ = std::make_unique<Walk>(*this, start);
    credit_ -= kRunsPerNewPath;
  } else {
    code_.pop_back();
  }
  const std::size_t added = code_.size();
  if (walk_->go_on()) walk_.reset();
  is_full_ = code_.size() > kMostPathCode || constants_.size() > kMostConstants;
  return &code_[added];
}

}  // namespace p4qos::executor
