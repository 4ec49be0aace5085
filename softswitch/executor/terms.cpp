#include "executor/terms.h"

namespace p4qos::executor {
namespace {

constexpr Word kMostOffset = 1 << 24;

bool is_plain_sum(const Instruction& formula) { return formula.op == Op::Add && formula.mask == kOnes; }

}  // namespace

TermId Terms::add(const Term& term) {
  all_.push_back(term);
  return static_cast<TermId>(all_.size() - 1);
}

TermId Terms::shared(const Term& term) {
  const Instruction& in = term.formula;
  const Word head = static_cast<Word>(in.op) << 48 | Word{in.a} << 32 | Word{in.b} << 16 | in.c;
  const auto [place, is_new] = by_formula_.try_emplace({head, static_cast<Word>(in.n), in.mask});
  if (is_new) place->second = add(term);
  return place->second;
}

TermId Terms::constant(Word value) { return shared({{Op::Stop, kZero, kZero, kZero, kZero, 0, value}, value}); }

TermId Terms::unknown(Slot slot) { return add({{}, std::nullopt, slot}); }

TermId Terms::masked(TermId id, Word mask) {
  Term term = all_[id];
  if ((term.formula.mask & ~mask) == 0) return id;
  if (term.known) return constant(*term.known & mask);
  if (!is_pure(term.formula.op)) return shared({{Op::Move, kZero, id, kZero, kZero, 0, mask}, std::nullopt});
  term.formula.mask &= mask;
  return of(term.formula);
}

std::pair<TermId, std::int32_t> Terms::position(TermId id) {
  const Term& term = all_[id];
  const bool is_sum = !term.known && is_plain_sum(term.formula);
  const Word offset = (is_sum ? all_[term.formula.b].known : term.known).value_or(kOnes);
  if (offset > kMostOffset) return {id, 0};
  return {is_sum ? term.formula.a : TermId{0}, static_cast<std::int32_t>(offset)};
}

TermId Terms::of(Instruction formula) {
  Instruction& in = formula;
  const Op op = in.op;
  in.d = kZero;
  if (op == Op::Move) return masked(in.a, in.mask);
  if (op == Op::Equal || op == Op::Less) in.mask &= 1;
  if (in.mask == 0) return 0;
  if (op == Op::Load) {
    const auto [base, offset] = position(in.a);
    in.a = base;
    in.n += offset;
  }
  if (!is_formula(op)) return shared({in, std::nullopt});

  const bool joins = op == Op::Add || op == Op::Or || op == Op::Xor;
  if ((joins || op == Op::And || op == Op::Equal) && all_[in.a].known) std::swap(in.a, in.b);
  const std::optional<Word> a = all_[in.a].known, b = all_[in.b].known, c = all_[in.c].known;
  if (a && b && c) return constant(evaluate(op, *a, *b, *c) & in.mask);
  if (op == Op::Select && a) return masked(*a != 0 ? in.b : in.c, in.mask);
  const Instruction inner = all_[in.a].formula;
  if (op == Op::Or && inner.op == Op::Pack && inner.c == 0 && (all_[in.b].formula.mask & ~inner.mask) == 0) {
    return of({Op::Pack, kZero, inner.a, inner.b, in.b, 0, in.mask & inner.mask});
  }
  if (!b) return shared({in, std::nullopt});

  const std::optional<Word> inner_b = all_[inner.b].known;
  if (*b == 0 && (joins || op == Op::Sub || op == Op::Shl || op == Op::Shr)) return masked(in.a, in.mask);
  if (op == Op::And) return masked(in.a, in.mask & *b);
  if (op == Op::Mod && *b != 0 && (*b & (*b - 1)) == 0) return masked(in.a, in.mask & (*b - 1));
  if (op == Op::Pack && (a.value_or(inner.mask) << *b % 64 & in.mask) == 0) return masked(in.c, in.mask);
  if (op == Op::Add && is_plain_sum(inner) && inner_b) {
    return of({Op::Add, kZero, inner.a, constant(*inner_b + *b), kZero, 0, in.mask});
  }
  if (op == Op::Shr && inner.op == Op::Load && *b < 64 - inner_b.value_or(64)) {
    return of({Op::Load, kZero, inner.a, constant(*inner_b + *b), kZero, inner.n, inner.mask >> *b & in.mask});
  }
  return shared({in, std::nullopt});
}

}  // namespace p4qos::executor
