// Actions, and the primitives that they are made of.
#include "executor/compiler.h"

namespace p4qos::executor {

void Compiler::action(const Json& body) {
  const std::vector<Json>& calls = body["primitives"].items();
  std::vector<Label> labels(calls.size() + 1);
  for (Label& label : labels) label = code_.label();
  for (std::size_t i = 0; i < calls.size(); ++i) {
    code_.place(labels[i]);
    const std::string& op = calls[i]["op"].text();
    if (op != "_jump" && op != "_jump_if_zero") {
      primitive(calls[i]);
      continue;
    }
    const Json& arguments = calls[i]["parameters"];
    const Word target = word_of(arguments.at(op == "_jump" ? 0 : 1)["value"].hex(), 0);
    if (target <= i) refuse("a loop");
    code_.free_temporaries();
    values_.jump_if(op == "_jump" ? values_.constant(0) : value(arguments.at(0)), false,
                    labels[std::min<Word>(target, calls.size())]);
  }
  code_.place(labels.back());
}

void Compiler::primitive(const Json& call) {
  const std::string& op = call["op"].text();
  const Json& arguments = call["parameters"];
  const auto request = [&](Slot slot, std::size_t argument) { code_.move(slot, word(arguments.at(argument)), 0xFFFF); };
  code_.free_temporaries();
  if (op == "assign" || op == "assign_VL" || op == "modify_field") {
    assign(arguments.at(0), arguments.at(1));
  } else if (op == "mark_to_drop" || op == "drop") {
    const bool own = op == "drop" || arguments.items().empty();
    Header& metadata = own ? *layout_.standard("egress_spec")->header : layout_.header(arguments.at(0)["value"]);
    write(find_named(metadata.fields, "egress_spec", "field"), values_.constant(kDropPort));
    write(find_named(metadata.fields, "mcast_grp", "field"), values_.constant(0));
  } else if (op == "exit") {
    code_.move(kExited, code_.constant(1));
  } else if (op == "clone_ingress_pkt_to_egress" || op == "clone_egress_pkt_to_egress") {
    code_.emit({Op::Or, kCloneSession, word(arguments.at(0)), code_.constant(kCloneRequested), kZero, 0, 0xFFFF});
    request(kCloneList, 1);
  } else if (op == "generate_digest") {
    request(kDigestList, 1);
  } else if (op == "resubmit") {
    request(kResubmitList, 0);
  } else if (op == "recirculate") {
    request(kRecirculateList, 0);
  } else if (op == "truncate") {
    const Slot wanted = code_.compute(Op::Xor, word(arguments.at(0)), code_.constant(kOnes));
    code_.emit({Op::Select, kTruncation, code_.compute(Op::Less, kTruncation, wanted), wanted, kTruncation});
  } else if (op != "log_msg" && op != "no_op" && !header_primitive(op, arguments) && !extern_primitive(op, arguments)) {
    refuse("the primitive", op);
  }
}

bool Compiler::extern_primitive(const std::string& op, const Json& arguments) {
  const auto access = [&](Op kind, const std::vector<Array>& arrays, std::size_t name, Slot input = kZero) {
    const Array& array = find_named(arrays, arguments.at(name)["value"].text(), "register, counter or meter");
    Instruction in{kind, kZero, word(arguments.at(name + 1)), code_.constant(array.size), input, array.first};
    if (kind == Op::WriteRegister) in.mask = low_bits(array.width);
    if (kind == Op::Meter) in.c = code_.constant(array.of_bytes ? 1 : 0);
    if (has_result(kind)) in.d = code_.temporary();
    code_.emit(in);
    return slot_value(in.d, kind == Op::Meter ? 2 : array.width);
  };
  const auto deliver = [&](std::size_t argument, Value result) {
    const int bits = result->bits;
    const Slot slot = values_.word(result);
    with_field(arguments.at(argument), [&](Field& field) { write(field, slot_value(slot, std::min(bits, 64))); });
  };
  if (op == "register_read") {
    deliver(0, access(Op::ReadRegister, program_.register_arrays, 1));
  } else if (op == "register_write") {
    access(Op::WriteRegister, program_.register_arrays, 0, word(arguments.at(2)));
  } else if (op == "count") {
    access(Op::Count, program_.counter_arrays, 0);
  } else if (op == "execute_meter") {
    deliver(2, access(Op::Meter, program_.meter_arrays, 0));
  } else if (op == "modify_field_rng_uniform") {
    const Slot low = word(arguments.at(1));
    deliver(0, slot_value(code_.compute(Op::Random, low, word(arguments.at(2)))));
  } else if (op == "modify_field_with_hash_based_offset") {
    Value hash = calculation(arguments.at(2)["value"]);
    Value offset = values_.binary(Op::Mod, hash, slot_value(word(arguments.at(3))));
    deliver(0, values_.binary(Op::Add, offset, value(arguments.at(1))));
  } else {
    return false;
  }
  return true;
}

bool Compiler::header_primitive(const std::string& op, const Json& arguments) {
  if (op == "add_header" || op == "remove_header") {
    for_chosen(headers(arguments.at(0)), [&](Header& header) { change_validity(header, op == "add_header"); });
  } else if (op == "assign_header") {
    for_chosen(headers(arguments.at(0)), [&](Header& to) {
      for_chosen(headers(arguments.at(1)), [&](const Header& from) { copy_header(to, from); });
    });
  } else if (op == "assign_header_stack" || op == "assign_union") {
    const auto group = op == "assign_union" ? &Layout::header_union : &Layout::stack;
    const HeaderGroup& to = (layout_.*group)(arguments.at(0)["value"]);
    const HeaderGroup& from = (layout_.*group)(arguments.at(1)["value"]);
    if (to.members.size() != from.members.size()) fail("a value of another size is assigned to", to.name);
    if (to.next != kZero) code_.move(to.next, from.next);
    for (std::size_t i = 0; i < to.members.size(); ++i) copy_header(*to.members[i], *from.members[i]);
  } else if (op == "push" || op == "pop") {
    HeaderGroup& stack = layout_.stack(arguments.at(0)["value"]);
    const auto by = static_cast<int>(std::min<Word>(word_of(arguments.at(1)["value"].hex(), 0), stack.members.size()));
    shift_stack(stack, op == "push" ? by : -by);
  } else {
    return false;
  }
  return true;
}

void Compiler::set_valid(Header& header, bool valid) {
  if (header.is_metadata) return;
  code_.move(header.valid.slot, code_.constant(valid ? 1 : 0));
  for (const Header* rival : header.rivals) {
    if (valid) code_.move(rival->valid.slot, kZero);
  }
}

void Compiler::change_validity(Header& header, bool valid) {
  const Label done = code_.label();
  values_.jump_if(validity(header), valid, done);
  set_valid(header, valid);
  code_.emit({valid ? Op::Add : Op::Sub, kLength, kLength, code_.constant(header.fixed_bits / 8)});
  for (Field& field : header.fields) {
    const auto varbit_size = static_cast<Slot>(field.slot + 1);
    if (field.is_varbit && !valid) code_.emit({Op::Sub, kLength, kLength, varbit_size});
    if (!valid) continue;
    if (field.is_varbit) {
      code_.move(field.slot, kZero);
      code_.move(varbit_size, kZero);
    } else {
      write(field, values_.constant(0));
    }
  }
  code_.place(done);
}

void Compiler::copy_field(Field& to, const Field& from) {
  if (!to.is_varbit) return write(to, read(from));
  if (!from.is_varbit) refuse("a computed value in", to.name);
  code_.move(to.slot, from.slot);
  // A shorter varbit keeps only what fits, so that the deparser's buffer has a bound.
  code_.emit({Op::AddUpTo, static_cast<Slot>(to.slot + 1), static_cast<Slot>(from.slot + 1), kZero,
              code_.constant(to.width / 8)});
}

void Compiler::copy_fields(Header& to, const Header& from) {
  if (to.type != from.type) fail("a header of another type is assigned to", to.name);
  for (std::size_t i = 0; i < to.fields.size(); ++i) copy_field(to.fields[i], from.fields[i]);
}

void Compiler::copy_header(Header& to, const Header& from) {
  const Label invalid = code_.label();
  const Label done = code_.label();
  values_.jump_if(validity(from), false, invalid);
  set_valid(to, true);
  copy_fields(to, from);
  code_.jump(done);
  code_.place(invalid);
  set_valid(to, false);
  code_.place(done);
}

// Towards the end if `by` is positive.
void Compiler::shift_stack(HeaderGroup& stack, int by) {
  const int size = static_cast<int>(stack.members.size());
  for (int step = 0; step < size; ++step) {
    const int to = by > 0 ? size - 1 - step : step;
    const bool vacated = to - by < 0 || to - by >= size;
    code_.free_temporaries();
    if (!vacated) copy_fields(*stack.members[to], *stack.members[to - by]);
    code_.move(stack.members[to]->valid.slot, vacated ? Slot{kZero} : stack.members[to - by]->valid.slot);
  }
  code_.emit({by > 0 ? Op::AddUpTo : Op::SubDownToZero, stack.next, stack.next, code_.constant(std::abs(by)),
              code_.constant(size)});
}

}  // namespace p4qos::executor
