#include "executor/expression.h"

#include <algorithm>

#include "executor/json.h"

namespace p4qos::executor {
namespace {

constexpr int kUnbounded = 1 << 24;  // beyond any word that is ever computed

int words_of(Value value) { return value->negative ? value->bits / 64 + 1 : words_for(value->bits); }
bool is_word(Value value) { return !value->negative && value->bits <= 64; }
bool is_constant(Value value, Word word) {
  return value->kind == Expression::kConstant && is_word(value) && word_of(value->constant, 0) == word;
}

}  // namespace

Value Expressions::constant(Number number) {
  Value value = add({Expression::kConstant, bit_length(number)});
  value->constant = std::move(number);
  return value;
}

Value Expressions::leaf(Expression::Kind kind, int bits, Slot slot, int offset) {
  return add({kind, bits, false, nullptr, nullptr, nullptr, Op::Move, slot, offset});
}

Value Expressions::truth(Value a) {
  return a->bits <= 1 && !a->negative ? a : negation(binary(Op::Equal, a, constant(0)));
}

Value Expressions::shift(Op op, Value a, Value b) {
  if (!is_word(b)) refuse("a shift by a negative or wide amount");
  if (b->kind != Expression::kConstant) {
    const int bits = op == Op::Shr ? a->bits : std::min(a->bits + (1 << std::min(b->bits, 24)), kUnbounded);
    return add({Expression::kBinary, bits, a->negative, a, b, nullptr, op});
  }
  const int by = static_cast<int>(std::min<Word>(word_of(b->constant, 0), kUnbounded));
  if (by > kMaxBits) refuse("a shift this long");
  Value value = op == Op::Shl ? add({Expression::kShiftLeft, std::min(a->bits + by, kUnbounded), a->negative, a})
                              : add({Expression::kShiftRight, std::max(a->bits - by, 0), a->negative, a});
  value->offset = by;
  return value;
}

Value Expressions::binary(Op op, Value a, Value b) {
  if (op == Op::Shl || op == Op::Shr) return shift(op, a, b);
  if ((op == Op::Equal || op == Op::And) && a->kind == Expression::kConstant) std::swap(a, b);
  if (op == Op::Equal && a->bits == 1 && !a->negative && (is_constant(b, 0) || is_constant(b, 1))) {
    return is_constant(b, 1) ? a : negation(a);
  }
  int bits = std::max(a->bits, b->bits);
  bool negative = a->negative || b->negative || op == Op::Sub;
  if (op == Op::Add || op == Op::Sub) {
    ++bits;
  } else if (op == Op::Mul) {
    bits = a->bits + b->bits + (negative ? 1 : 0);
  } else if (op == Op::Equal || op == Op::Less) {
    bits = 1;
    negative = false;
  } else if (op == Op::And && !(a->negative && b->negative)) {
    bits = std::min(a->negative ? kUnbounded : a->bits, b->negative ? kUnbounded : b->bits);
    negative = false;
  }
  return add({Expression::kBinary, std::min(bits, kUnbounded), negative, a, b, nullptr, op});
}

Value Expressions::select(Value condition, Value yes, Value no) {
  condition = truth(condition);
  if (is_constant(yes, 1) && is_constant(no, 0)) return condition;
  if (condition->kind == Expression::kNot) return select(condition->a, no, yes);
  return add({Expression::kSelect, std::max(yes->bits, no->bits), yes->negative || no->negative, condition, yes, no});
}

Value Expressions::sign_extend(Value a, int width) {
  if (width == 0) return constant(0);
  return a->bits < width ? a : add({Expression::kSignExtend, width - 1, true, a});
}

Value Expressions::saturate(Value a, int width, bool is_signed) {
  const int bits = is_signed ? width - 1 : width;
  Number ones;
  for (int left = bits; left > 0; left -= 64) ones.push_back(low_bits(left));
  Value high = constant(ones);
  if (!is_signed && a->kind == Expression::kBinary && std::max(a->a->bits, a->b->bits) <= width && is_word(high) &&
      is_word(a->a) && is_word(a->b) && (a->op == Op::Add || a->op == Op::Sub)) {
    return add(
        {Expression::kBinary, bits, false, a->a, a->b, high, a->op == Op::Add ? Op::AddUpTo : Op::SubDownToZero});
  }
  Value low = is_signed ? binary(Op::Sub, binary(Op::Sub, constant(0), high), constant(1)) : constant(0);
  Value capped = select(binary(Op::Less, high, a), high, a);
  return add({Expression::kSelect, bits, is_signed, binary(Op::Less, a, low), low, capped});
}

Slot Expressions::word(Value value, int index) {
  if (index < 0 || (index >= words_of(value) && !value->negative)) return kZero;
  index = std::min(index, words_of(value));
  if (index > 2 * words_for(kMaxBits)) refuse("arithmetic on numbers this wide");
  if (const auto known = value->computed.find(index); known != value->computed.end()) return known->second;
  const Slot result = index == words_of(value) ? code_.compute(Op::Sar, word(value, index - 1), code_.constant(63))
                                               : compute(value, index);
  return value->computed[index] = result;
}

Slot Expressions::masked_word(Value value, int index, Word mask) {
  if (mask == 0) return kZero;
  const Word possible = value->negative ? kOnes : low_bits(value->bits - 64 * index);
  const Slot whole = word(value, index);
  return (possible & ~mask) == 0 ? whole : code_.compute(Op::Move, whole, kZero, kZero, mask);
}

Slot Expressions::load(Slot origin, int offset, int width) {
  const int end = offset % 8 + width;
  if (end <= 64) return code_.compute(Op::Load, origin, code_.constant(64 - end), kZero, low_bits(width), offset / 8);
  const Slot high = load(origin, offset, width - 8);
  return code_.compute(Op::Pack, high, code_.constant(8), load(origin, offset + width - 8, 8));
}

// The 64 bits from bit `start` up; those below bit 0 are zeros.
Slot Expressions::window(Value value, int start) {
  const int rest = start & 63;
  const int index = (start - rest) / 64;
  const Slot lower = word(value, index);
  if (rest == 0) return lower;
  const Slot low = code_.compute(Op::Shr, lower, code_.constant(rest));
  return code_.compute(Op::Pack, word(value, index + 1), code_.constant(64 - rest), low);
}

// The carry or borrow into a word of a sum or difference.
Slot Expressions::carry(Value value, int index) {
  Slot carried = kZero;
  for (int i = 0; i < index; ++i) {
    const Slot b = word(value->b, i);
    Slot a = word(value->a, i);
    if (value->op == Op::Add) a = code_.compute(Op::Xor, a, code_.constant(kOnes));
    const Slot tied = code_.compute(Op::Equal, a, b);
    carried = code_.compute(Op::Select, tied, carried, code_.compute(Op::Less, a, b));
  }
  return carried;
}

Slot Expressions::compare(Value value) {
  const bool is_signed = value->a->negative || value->b->negative;
  const int words = words_for(std::max(value->a->bits, value->b->bits) + (is_signed ? 1 : 0));
  Slot result = code_.constant(value->op == Op::Equal ? 1 : 0);
  for (int i = 0; i < words; ++i) {
    Slot a = word(value->a, i);
    Slot b = word(value->b, i);
    if (is_signed && i == words - 1) {
      a = code_.compute(Op::Xor, a, code_.constant(Word{1} << 63));
      b = code_.compute(Op::Xor, b, code_.constant(Word{1} << 63));
    }
    const Slot here = code_.compute(value->op, a, b);
    result = i == 0 ? here : code_.compute(Op::Select, code_.compute(Op::Equal, a, b), result, here);
  }
  return result;
}

Slot Expressions::compute_binary(Value value, int index) {
  const Op op = value->op;
  if (op == Op::Equal || op == Op::Less) return compare(value);
  if (op == Op::And && value->b->kind == Expression::kConstant) {
    return masked_word(value->a, index, word_of(value->b->constant, index));
  }
  if ((op == Op::Mul || op == Op::Shl) && index > 0) refuse("a product or variable shift wider than 64 bits");
  if (op == Op::Shr && words_of(value->a) > 1) refuse("a variable shift wider than 64 bits");
  if ((op == Op::Div || op == Op::Mod) && !(is_word(value->a) && is_word(value->b))) refuse("signed or wide division");
  const Slot a = word(value->a, index);
  const Slot b = word(value->b, index);
  const Slot c = value->c != nullptr ? word(value->c) : Slot{kZero};
  const Slot result = code_.compute(op == Op::Shr && value->negative ? Op::Sar : op, a, b, c);
  return index > 0 && (op == Op::Add || op == Op::Sub) ? code_.compute(op, result, carry(value, index)) : result;
}

Slot Expressions::compute(Value value, int index) {
  const int left = value->bits - 64 * index;
  switch (value->kind) {
    case Expression::kConstant: return code_.constant(value->constant[index]);
    case Expression::kSlots: return static_cast<Slot>(value->slot + index);
    case Expression::kPacket: return load(value->slot, value->offset + std::max(left - 64, 0), std::min(left, 64));
    case Expression::kVarbit: return code_.compute(Op::LoadVarbit, value->slot, value->slot + 1, kZero, kOnes, index);
    case Expression::kBinary: return compute_binary(value, index);
    case Expression::kShiftLeft: return window(value->a, 64 * index - value->offset);
    case Expression::kShiftRight: return window(value->a, 64 * index + value->offset);
    case Expression::kSignExtend: {
      const Slot spare = code_.constant(std::max(63 - left, 0));
      return code_.compute(Op::Sar, code_.compute(Op::Shl, word(value->a, index), spare), spare);
    }
    case Expression::kSelect: {
      const Slot condition = word(value->a);
      const Slot yes = word(value->b, index);
      return code_.compute(Op::Select, condition, yes, word(value->c, index));
    }
    case Expression::kBoth:
    case Expression::kEither: {
      const Slot first = word(value->a);
      return code_.compute(value->kind == Expression::kBoth ? Op::And : Op::Or, first, word(value->b));
    }
    case Expression::kNot: return code_.compute(Op::Equal, word(value->a), kZero);
  }
  return kZero;
}

void Expressions::jump_if(Value condition, bool when, Label target) {
  condition = truth(condition);
  if (condition->kind == Expression::kNot) return jump_if(condition->a, !when, target);
  if (condition->kind == Expression::kBoth || condition->kind == Expression::kEither) {
    const bool decisive = condition->kind == Expression::kEither;
    const Label after = code_.label();
    jump_if(condition->a, decisive, decisive == when ? target : after);
    jump_if(condition->b, when, target);
    return code_.place(after);
  }
  const bool compares = condition->op == Op::Equal || condition->op == Op::Less;
  if (!compares || !is_word(condition->a) || !is_word(condition->b)) {
    return code_.jump(target, when ? Op::IfUnequal : Op::IfEqual, word(condition), kZero);
  }
  const Op test =
      condition->op == Op::Equal ? (when ? Op::IfEqual : Op::IfUnequal) : (when ? Op::IfLess : Op::IfNotLess);
  const Slot a = word(condition->a);
  code_.jump(target, test, a, word(condition->b));
}

}  // namespace p4qos::executor
