// The JSON's type-value objects: numbers, headers and fields to write.
#include "executor/compiler.h"

namespace p4qos::executor {
namespace {

// Strips the wrappers that p4c puts round operands, down to a leaf or to an object with "op".
const Json& bare(const Json& operand) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): every operand belongs to the loaded document
  return !operand.has("op") && operand["type"].text() == "expression" ? bare(operand["value"]) : operand;
}

// The operator, or the type of a leaf.
const std::string& form(const Json& operand) {
  const Json& inner = bare(operand);
  return inner[inner.has("op") ? "op" : "type"].text();
}

Field& member(Header& header, const Json& which) {
  if (which.is_text()) {
    if (which.text() == "$valid$") return header.valid;
    return find_named(header.fields, which.text(), "field");
  }
  const std::size_t index = which.integer(0, static_cast<int>(header.fields.size()));
  return index == header.fields.size() ? header.valid : header.fields[index];
}

int width_operand(const Json& operand) {
  const Number number = bare(operand)["value"].hex();
  if (bit_length(number) > 15 || bit_length(number) == 0) refuse("a cast to this width");
  return static_cast<int>(number[0]);
}

}  // namespace

Value Compiler::read_bits(const Field& field) {
  if (field.is_varbit) return values_.leaf(Expression::kVarbit, field.width, field.slot);
  return slot_value(field.slot, field.width);
}

Value Compiler::read(const Field& field) {
  return field.is_signed ? values_.sign_extend(read_bits(field), field.width) : read_bits(field);
}

Value Compiler::validity(const Header& header) { return header.is_metadata ? values_.constant(1) : read(header.valid); }

Value Compiler::value(const Json& operand) {
  const Json& inner = bare(operand);
  if (inner.has("op")) return operation(inner);
  const std::string& type = inner["type"].text();
  const Json& content = inner["value"];
  if (type == "field") {
    return content.at(1).text() == "$valid$" ? validity(layout_.header(content.at(0))) : read(layout_.field(content));
  }
  if (type == "bool") return values_.constant(content.flag() ? 1 : 0);
  if (type == "hexstr") {
    Value magnitude = values_.constant(content.hex());
    return content.text().substr(0, 1) == "-" ? values_.binary(Op::Sub, values_.constant(0), magnitude) : magnitude;
  }
  if (type == "runtime_data" || type == "local") {
    const int count = action_ == nullptr ? 0 : static_cast<int>(action_->parameters.size());
    const int index = content.integer(0, count - 1);
    return entry_data(action_->parameters[index].offset, action_->parameters[index].width);
  }
  if (type == "stack_field") {
    return choose(last_of(layout_.stack(content.at(0))),
                  [&](Header& last) { return read(member(last, content.at(1))); });
  }
  refuse("an operand of the type", type);
}

Value Compiler::same_headers(const Header& a, const Header& b) {
  if (a.type != b.type) return values_.constant(0);
  Value same = values_.both(validity(a), validity(b));
  for (std::size_t i = 0; i < a.fields.size(); ++i) {
    same = values_.both(same, values_.binary(Op::Equal, read_bits(a.fields[i]), read_bits(b.fields[i])));
  }
  return same;
}

Value Compiler::operation(const Json& expression) {
  const std::string& op = expression["op"].text();
  const Json& left = expression.optional("left");
  const Json& right = expression["right"];
  if (op == "d2b" || op == "b2d") return values_.truth(value(right));
  if (op == "not") return values_.negation(value(right));
  if (op == "~" || (op == "-" && left.is_null())) {
    Value zero = values_.constant(0);
    return op == "-" ? values_.binary(Op::Sub, zero, value(right))
                     : values_.binary(Op::Xor, value(right), values_.binary(Op::Sub, zero, values_.constant(1)));
  }
  if (op == "valid") return choose(headers(right), [this](Header& header) { return validity(header); });
  if (op == "valid_union") {
    Value any = values_.constant(0);
    for (const Header* header : layout_.header_union(bare(right)["value"]).members) {
      any = values_.either(any, validity(*header));
    }
    return any;
  }
  if (op == "access_field") return choose(headers(left), [&](Header& header) { return read(member(header, right)); });
  if (op == "last_stack_index") return last_of(layout_.stack(bare(right)["value"])).index;
  if (op == "size_stack") return slot_value(layout_.stack(bare(right)["value"]).next, 32);
  if (op == "two_comp_mod") return values_.sign_extend(value(left), width_operand(right));
  if (op == "sat_cast" || op == "usat_cast")
    return values_.saturate(value(left), width_operand(right), op == "sat_cast");
  if ((op == "==" || op == "!=") && form(left) == "header") {
    Value same = same_headers(layout_.header(bare(left)["value"]), layout_.header(bare(right)["value"]));
    return op == "==" ? same : values_.negation(same);
  }

  struct Operator {
    std::string_view name;
    Op op;
    bool swapped = false, negated = false;
  };
  static constexpr Operator kOperators[] = {{"+", Op::Add},
                                            {"-", Op::Sub},
                                            {"*", Op::Mul},
                                            {"/", Op::Div},
                                            {"%", Op::Mod},
                                            {"&", Op::And},
                                            {"|", Op::Or},
                                            {"^", Op::Xor},
                                            {"<<", Op::Shl},
                                            {">>", Op::Shr},
                                            {"==", Op::Equal},
                                            {"!=", Op::Equal, false, true},
                                            {"<", Op::Less},
                                            {">", Op::Less, true},
                                            {">=", Op::Less, false, true},
                                            {"<=", Op::Less, true, true}};
  for (const Operator& known : kOperators) {
    if (known.name != op) continue;
    Value result = values_.binary(known.op, value(known.swapped ? right : left), value(known.swapped ? left : right));
    return known.negated ? values_.negation(result) : result;
  }
  if (op == "and") return values_.both(value(left), value(right));
  if (op == "or") return values_.either(value(left), value(right));
  if (op == "?") return values_.select(value(expression["cond"]), value(left), value(right));
  refuse("the operator", op);
}

Compiler::HeaderChoice Compiler::last_of(const HeaderGroup& stack) {
  return {stack.members, values_.binary(Op::Sub, slot_value(stack.next, 32), values_.constant(1))};
}

Compiler::HeaderChoice Compiler::headers(const Json& operand) {
  const Json& inner = bare(operand);
  if (form(inner) == "header") return {{&layout_.header(inner["value"])}};
  if (form(inner) != "dereference_header_stack") refuse("a header given as", form(inner));
  return {layout_.stack(bare(inner["left"])["value"]).members, value(inner["right"])};
}

// An index beyond the stack reads as 0.
Value Compiler::choose(const HeaderChoice& choice, const std::function<Value(Header&)>& of) {
  if (choice.index == nullptr) return of(*choice.members[0]);
  Value result = values_.constant(0);
  for (std::size_t i = 0; i < choice.members.size(); ++i) {
    Value chosen = values_.binary(Op::Equal, choice.index, values_.constant(i));
    result = values_.select(chosen, of(*choice.members[i]), result);
  }
  // Or with 0 keeps jump_if from taking apart a condition whose parts share the index.
  return values_.binary(Op::Or, result, values_.constant(0));
}

// An index beyond the stack does nothing.
void Compiler::for_chosen(const HeaderChoice& choice, const std::function<void(Header&)>& emit) {
  if (choice.index == nullptr) return emit(*choice.members[0]);
  const Slot index = values_.word(choice.index);
  const Label done = code_.label();
  for (std::size_t i = 0; i < choice.members.size(); ++i) {
    const Label other = code_.label();
    code_.jump(other, Op::IfUnequal, index, code_.constant(i));
    emit(*choice.members[i]);
    code_.jump(done);
    code_.place(other);
  }
  code_.place(done);
}

void Compiler::with_field(const Json& operand, const std::function<void(Field&)>& emit) {
  const Json& inner = bare(operand);
  if (form(inner) == "field") return emit(layout_.field(inner["value"]));
  if (form(inner) == "access_field") {
    return for_chosen(headers(inner["left"]), [&](Header& header) { emit(member(header, inner["right"])); });
  }
  if (form(inner) != "stack_field") refuse("a write to", form(inner));
  const Json& reference = inner["value"];
  for_chosen(last_of(layout_.stack(reference.at(0))), [&](Header& last) { emit(member(last, reference.at(1))); });
}

void Compiler::store(Field& field, Value value) {
  std::vector<Slot> words;  // all are computed before any is written, since the value may be made of the field
  for (int i = 0; i < words_for(field.width); ++i) {
    const Slot result = values_.masked_word(value, i, low_bits(field.width - 64 * i));
    words.push_back(field.width > 64 ? code_.compute(Op::Move, result) : result);
  }
  for (std::size_t i = words.size(); i-- > 0;) code_.move(field.slot + i, words[i]);
}

void Compiler::write(Field& field, Value value) {
  if (field.is_varbit || &field == &field.header->valid) refuse("a computed value in", field.name);
  store(field, value);
}

void Compiler::assign(const Json& target, const Json& source) {
  with_field(target, [&](Field& field) {
    if (!field.is_varbit) return write(field, value(source));
    with_field(source, [&](const Field& from) { copy_field(field, from); });
  });
}

}  // namespace p4qos::executor
