// The values on one path through the code, each as a formula of earlier ones. Equal formulas are one term.
#pragma once

#include <array>

#include "executor/code.h"

namespace p4qos::executor {

using TermId = Slot;  // so that an Instruction can hold a formula of terms; 0 is the constant 0

struct Term {
  Instruction formula;  // only the mask counts unless it is pure
  std::optional<Word> known;
  Slot slot = kZero;  // that holds it at run time, once one does
};

class Terms {
 public:
  Terms() { constant(0); }

  Term& operator[](TermId id) { return all_[id]; }
  [[nodiscard]] std::size_t size() const { return all_.size(); }

  TermId constant(Word value);
  // What only the running code finds out.
  TermId unknown(Slot slot);
  // The simplest term for a pure instruction whose operands are terms.
  TermId of(Instruction formula);
  TermId masked(TermId id, Word mask);
  // As a term plus a small constant.
  std::pair<TermId, std::int32_t> position(TermId id);

 private:
  TermId add(const Term& term);
  TermId shared(const Term& term);

  std::vector<Term> all_;
  std::map<std::array<Word, 3>, TermId> by_formula_;
};

}  // namespace p4qos::executor
