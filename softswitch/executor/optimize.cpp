// Removes what p4c's temporaries and the word-by-word lowering leave behind.
#include <algorithm>
#include <numeric>

#include "executor/code.h"

namespace p4qos::executor {
namespace {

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

Label count_labels(const Code& code) {
  Label count = 0;
  for (const Instruction& instruction : code) {
    if (instruction.op == Op::Place) count = std::max(count, instruction.n + 1);
  }
  return count;
}

bool same_work(const Instruction& x, const Instruction& y) {
  return x.op == y.op && x.a == y.a && x.b == y.b && x.c == y.c && x.n == y.n && x.mask == y.mask;
}

template <typename Predicate>
void erase_if(Code& code, const Predicate& predicate) {
  code.erase(std::remove_if(code.begin(), code.end(), predicate), code.end());
}

// Follows constants, copies and results forward, decides the tests that they settle, and drops unreachable code.
class Propagation {
 public:
  Propagation(const Code& code, Slots& slots, std::size_t variables) : slots_(slots), nothing_known_(variables) {
    std::iota(nothing_known_.begin(), nothing_known_.end(), Slot{0});
    Label labels = count_labels(code);
    for (const Instruction& instruction : code) {
      code_.push_back(instruction);
      if (is_test(instruction.op)) code_.push_back({Op::Place, kZero, kZero, kZero, kZero, labels++});
    }
    labels_.resize(labels);
    for (std::size_t i = 0; i < code_.size(); ++i) {
      if (code_[i].op == Op::Place) labels_[code_[i].n].position = i;
      if (code_[i].op == Op::Loop) labels_[code_[i].n].starts_loop = true;
    }
  }

  Code run(const SlotSet& zero) {
    known_ = nothing_known_;
    copied_.resize(known_.size());
    for (std::size_t slot = 0; slot < known_.size(); ++slot) {
      if (zero[slot] != 0) known_[slot] = kZero;
    }
    for (const Instruction& instruction : code_) {
      if (instruction.op == Op::Place) {
        arrive(instruction);
      } else if (!known_.empty()) {
        step(instruction);
      }
    }
    return std::move(result_);
  }

 private:
  static constexpr std::size_t kRemembered = 24;
  // For each slot, a constant or slot that holds the same value. Empty where the code is unreachable.
  using Facts = std::vector<Slot>;
  struct Target {
    std::size_t position = 0;
    bool starts_loop = false;
    Facts facts;  // what holds on every edge seen so far
    Code recent;
  };

  [[nodiscard]] Slot resolve(Slot slot) const { return slots_.is_constant(slot) ? slot : known_[slot]; }

  [[nodiscard]] const Instruction* source_of(Slot slot) const {
    for (const Instruction& earlier : recent_) {
      if (earlier.d == slot) return &earlier;
    }
    return nullptr;
  }

  [[nodiscard]] std::optional<bool> decide(const Instruction& test) const {
    const Slot a = resolve(test.a);
    const Slot b = resolve(test.b);
    if (a != b && !(slots_.is_constant(a) && slots_.is_constant(b))) return std::nullopt;
    return evaluate(test.op, slots_.values[a], slots_.values[b], 0) != 0;
  }

  // Where control ends up from `label`, past the jumps and the tests that the present facts settle.
  [[nodiscard]] Label destination(Label label) const {
    for (std::size_t at = labels_[label].position;;) {
      const Instruction& next = code_[at];
      const auto taken = is_test(next.op) ? decide(next) : std::nullopt;
      if (next.op == Op::Place) label = next.n;
      if (next.op != Op::Place && next.op != Op::Jump && !taken.has_value()) return label;
      at = next.op == Op::Jump || taken.value_or(false) ? labels_[next.n].position : at + 1;
    }
  }

  void leave(Instruction jump) {
    jump.n = destination(jump.n);
    Facts& facts = labels_[jump.n].facts;
    Code& recent = labels_[jump.n].recent;
    if (facts.empty()) {
      facts = known_;
      recent = recent_;
    }
    erase_if(recent, [this](const Instruction& theirs) {
      const Instruction* ours = source_of(theirs.d);
      return ours == nullptr || !same_work(*ours, theirs);
    });
    for (std::size_t slot = 0; slot < facts.size(); ++slot) {
      if (facts[slot] != known_[slot]) facts[slot] = static_cast<Slot>(slot);
    }
    result_.push_back(jump);
    if (jump.op == Op::Jump) known_.clear();
  }

  void arrive(const Instruction& place) {
    Target& target = labels_[place.n];
    if (target.facts.empty() && !target.starts_loop) return;
    if (!known_.empty()) leave({Op::Jump, kZero, kZero, kZero, kZero, place.n});
    known_ = target.starts_loop ? nothing_known_ : std::move(target.facts);
    recent_ = target.starts_loop ? Code{} : std::move(target.recent);
    result_.push_back(place);
  }

  void branch(const Instruction& test) {
    if (const auto taken = decide(test); taken.has_value()) {
      if (*taken) leave({Op::Jump, kZero, kZero, kZero, kZero, test.n});
      return;
    }
    // On the edge where a slot equals a constant, it is that constant.
    const bool teaches = !slots_.is_constant(test.a) && slots_.is_constant(test.b);
    if (teaches && test.op == Op::IfEqual) known_[test.a] = test.b;
    leave(test);
    if (teaches) known_[test.a] = test.op == Op::IfUnequal ? test.b : test.a;
  }

  void simplify(Instruction& in) {
    const auto become = [&in](Slot source, Word mask = kOnes) {
      in = {Op::Move, in.d, source, kZero, kZero, 0, in.mask & mask};
    };
    const bool commutes = in.op == Op::Add || in.op == Op::And || in.op == Op::Or || in.op == Op::Xor;
    const bool shifts = in.op == Op::Shl || in.op == Op::Shr || in.op == Op::Sar;
    if (commutes && slots_.is_constant(in.a)) std::swap(in.a, in.b);
    if (in.op == Op::And && slots_.is_constant(in.b)) become(in.a, slots_.values[in.b]);
    if ((commutes || shifts || in.op == Op::Sub) && in.b == kZero) become(in.a);
    if (in.op == Op::Pack && in.a == kZero) become(in.c);
    if (in.op == Op::Select && slots_.is_constant(in.a)) become(in.a != kZero ? in.b : in.c);
    if (in.mask == 0) become(kZero);
    if (slots_.is_constant(in.a) && slots_.is_constant(in.b) && slots_.is_constant(in.c)) {
      const std::vector<Word>& values = slots_.values;
      in = {Op::Move, in.d, slots_.constant(evaluate(in.op, values[in.a], values[in.b], values[in.c]) & in.mask)};
    }
  }

  void reuse(Instruction& in) const {
    const Instruction* high = in.op == Op::Or ? source_of(in.a) : nullptr;
    if (high != nullptr && high->op == Op::Pack && high->c == kZero && high->mask == kOnes)
      in = {Op::Pack, in.d, high->a, high->b, in.b, 0, in.mask};
    for (const Instruction& earlier : recent_) {
      if (same_work(earlier, in)) in = {Op::Move, in.d, earlier.d};
    }
  }

  void overwrite(Slot slot) {
    erase_if(recent_,
             [slot](const Instruction& in) { return in.d == slot || in.a == slot || in.b == slot || in.c == slot; });
    if (copied_[slot] != 0) {
      for (std::size_t other = 0; other < known_.size(); ++other) {
        if (known_[other] == slot) known_[other] = static_cast<Slot>(other);
      }
    }
    known_[slot] = slot;
  }

  void step(Instruction in) {
    for (Slot* operand : {&in.a, &in.b, &in.c}) *operand = resolve(*operand);
    if (is_test(in.op)) return branch(in);
    if (is_formula(in.op)) simplify(in);
    reuse(in);
    const bool copies = in.op == Op::Move && in.mask == kOnes;
    if (copies && known_[in.d] == in.a) return;
    if (in.op == Op::Copy && in.c == kZero) return;
    if (in.op == Op::Jump || in.op == Op::Extract) {
      leave(in);
    } else {
      result_.push_back(in);
    }
    if (in.d != kZero) overwrite(in.d);
    if ((is_formula(in.op) || in.op == Op::Load) && !copies && in.d != in.a && in.d != in.b && in.d != in.c) {
      if (recent_.size() == kRemembered) recent_.erase(recent_.begin());
      recent_.push_back(in);
    }
    if (copies) known_[in.d] = in.a;
    if (copies && !slots_.is_constant(in.a)) copied_[in.a] = 1;
  }

  Slots& slots_;
  Code code_, result_;
  std::vector<Target> labels_;
  Facts nothing_known_, known_;
  Code recent_;     // instructions whose results and operands are still in their slots
  SlotSet copied_;  // slots that another may be known to equal
};

// Drops results that nothing reads, and computes a value where it is wanted instead of moving it there.
// Returns the slots that are live at the start.
SlotSet remove_dead(Code& code, const Slots& slots, const SlotSet& wanted, bool keep_all = false) {
  std::vector<SlotSet> at_label(count_labels(code), SlotSet(wanted.size()));
  const bool loops = std::any_of(code.begin(), code.end(), [](const Instruction& in) { return in.op == Op::Loop; });
  while (true) {
    SlotSet live = wanted;
    Code kept;
    bool changed = false;
    for (std::size_t i = code.size(); i-- > 0;) {
      Instruction in = code[i];
      if (in.op == Op::Place) changed |= std::exchange(at_label[in.n], live) != live;
      if (!keep_all && !has_effect(in.op) && live[in.d] == 0) continue;
      live[in.d] = 0;
      while (in.op == Op::Move && i > 0 && has_result(code[i - 1].op) && code[i - 1].d == in.a && live[in.a] == 0) {
        const Instruction move = std::exchange(in, code[--i]);
        in.d = move.d;
        in.mask &= move.mask;
      }
      if (has_target(in.op)) {
        const SlotSet& there = at_label[in.n];
        if (in.op == Op::Jump) live = there;
        for (std::size_t slot = 0; slot < live.size(); ++slot) live[slot] |= there[slot];
      }
      for (const Slot operand : {in.a, in.b, in.c}) {
        if (!slots.is_constant(operand)) live[operand] = 1;
      }
      kept.push_back(in);
    }
    if (!loops || !changed) {
      code.assign(kept.rbegin(), kept.rend());
      return live;
    }
  }
}

// Drops jumps to the next instruction and labels that nothing goes to, and turns a test round to save a jump.
void straighten(Code& code) {
  Code kept;  // in reverse
  const auto comes_next = [&kept](Label label, std::size_t skip) {
    for (std::size_t i = kept.size() - skip; i > 0 && kept[i - 1].op == Op::Place; --i) {
      if (kept[i - 1].n == label) return true;
    }
    return false;
  };
  std::vector<bool> used(count_labels(code));
  for (std::size_t i = code.size(); i-- > 0;) {
    Instruction in = code[i];
    if ((in.op == Op::Jump || is_test(in.op)) && comes_next(in.n, 0)) continue;
    if (is_test(in.op) && kept.back().op == Op::Jump && comes_next(in.n, 1)) {
      constexpr int first = static_cast<int>(Op::IfEqual);
      in.op = static_cast<Op>(first + ((static_cast<int>(in.op) - first) ^ 1));
      in.n = kept.back().n;
      kept.pop_back();
    }
    kept.push_back(in);
  }
  for (const Instruction& in : kept) {
    if (has_target(in.op)) used[in.n] = true;
  }
  code.clear();
  for (std::size_t i = kept.size(); i-- > 0;) {
    if (kept[i].op != Op::Place || used[kept[i].n]) code.push_back(kept[i]);
  }
}

}  // namespace

void optimize(Code& code, Slots& slots, const SlotSet& zero, const SlotSet& wanted) {
  std::size_t variables = slots.first_temporary;  // most temporaries are never used
  for (const Instruction& in : code) variables = std::max<std::size_t>(variables, in.d + 1);
  SlotSet live = wanted;
  live.resize(variables);
  for (int round = 0; round < 4; ++round) {
    remove_dead(code, slots, live);
    code = Propagation(code, slots, variables).run(zero);
    straighten(code);
  }
  remove_dead(code, slots, live);
  straighten(code);
}

SlotSet needed_by(Code code, const Slots& slots, const SlotSet& wanted) {
  return remove_dead(code, slots, wanted, true);
}

}  // namespace p4qos::executor
