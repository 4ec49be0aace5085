// Fields become bytes for hashes, for checksums and in the deparser. What no code writes is copied from the packet.
#include "executor/compiler.h"

namespace p4qos::executor {
namespace {

constexpr int kMaxPutBits = 56;  // with the 7 bits that may be left over, one word

}  // namespace

void Compiler::put(Value value, int width) {
  while (width > 0) {
    const int count = width <= kMaxPutBits ? width : (width - 1) % 32 + 1;
    width -= count;
    const Slot part = values_.word(values_.binary(Op::Shr, value, values_.constant(width)));
    code_.emit({Op::Put, kZero, part, kZero, kZero, count, low_bits(count)});
  }
}

void Compiler::put_unchanged(const Header& header, int from, int to) {
  const auto put_bits = [&](int start, int end) {
    put(values_.leaf(Expression::kPacket, end - start, header.origin, start), end - start);
  };
  const int first = (from + 7) / 8;
  const int last = to / 8;
  if (last <= first || (to - from <= kMaxPutBits && (from % 8 != 0 || to % 8 != 0))) return put_bits(from, to);
  put_bits(from, 8 * first);
  code_.emit({Op::Copy, kZero, header.origin, code_.constant(last - first), code_.constant(1), first});
  put_bits(8 * last, to);
}

// The fields of an invalid header are left out.
void Compiler::put_fields(const Header& header, const std::vector<const Field*>& fields) {
  const Label done = code_.label();
  values_.jump_if(validity(header), false, done);
  int from = 0, to = 0;  // a run of bits that is still as it was in the packet
  for (const Field* field : fields) {
    serialized_bits_ += field->width;
    const bool unchanged = !field->stored && !traced_;
    if (!unchanged || field->offset != to) {
      put_unchanged(header, from, to);
      from = to = field->offset;
    }
    if (unchanged) {
      to += field->width;
    } else if (field->is_varbit) {
      code_.emit({Op::Copy, kZero, field->slot, static_cast<Slot>(field->slot + 1), code_.constant(1)});
    } else {
      put(read_bits(*field), field->width);
    }
  }
  put_unchanged(header, from, to);
  code_.place(done);
}

void Compiler::put_header(const Header& header) {
  if (header.fixed_bits % 8 != 0) refuse("a partial byte in the header", header.name);
  std::vector<const Field*> fields;
  bool unchanged = !traced_ && !header.is_metadata;
  for (const Field& field : header.fields) {
    fields.push_back(&field);
    unchanged &= !field.stored;
  }
  if (!unchanged) return put_fields(header, fields);
  code_.emit({Op::Copy, kZero, header.origin, code_.constant(header.fixed_bits / 8), header.valid.slot});
}

Value Compiler::calculation(const Json& name) {
  const Json& description = root_["calculations"].find("name", name);
  std::vector<const Field*> run;  // of one header
  const auto end_run = [&] {
    if (!run.empty()) put_fields(*run[0]->header, run);
    run.clear();
  };
  bool payload = false;
  serialized_bits_ = 0;
  for (const Json& input : description["input"].items()) {
    const std::string& type = input["type"].text();
    const Field* field = type == "field" ? &layout_.field(input["value"]) : nullptr;
    if (field == nullptr || (!run.empty() && run[0]->header != field->header)) end_run();
    if (field != nullptr) {
      run.push_back(field);
    } else if (type == "hexstr") {
      serialized_bits_ += input["bitwidth"].integer(0, kMaxBits);
      put(value(input), input["bitwidth"].integer());
    } else if (type == "header") {
      put_header(layout_.header(input["value"]));
    } else if (type == "payload") {
      payload = true;
    } else {
      refuse("a hash input of the type", type);
    }
  }
  end_run();
  if (payload) code_.emit({Op::PutPayload});
  program_.serialized_bytes = std::max(program_.serialized_bytes, serialized_bits_ / 8);
  program_.hashes.push_back(hash_function(description["algo"].text()));
  const auto index = static_cast<std::int32_t>(program_.hashes.size() - 1);
  return slot_value(code_.compute(Op::Hash, kZero, kZero, kZero, kOnes, index));
}

void Compiler::checksums(bool verify) {
  Field* error = layout_.standard("checksum_error");
  if (verify && error == nullptr) return;
  if (verify) write(*error, values_.constant(0));
  for (const Json& checksum : root_.optional("checksums").items()) {
    const Json& wanted = checksum.optional(verify ? "verify" : "update");
    if (!wanted.is_null() && !wanted.flag()) continue;
    if (checksum["type"].text() != "generic") refuse("the checksum type", checksum["type"].text());
    Field& target = layout_.field(checksum["target"]);
    const Label done = code_.label();
    code_.free_temporaries();
    if (!checksum.optional("if_cond").is_null()) values_.jump_if(value(checksum["if_cond"]), false, done);
    if (verify) values_.jump_if(validity(*target.header), false, done);
    Value sum = calculation(checksum["calculation"]);
    if (verify) values_.jump_if(values_.binary(Op::Equal, sum, read(target)), true, done);
    write(verify ? *error : target, verify ? values_.constant(1) : sum);
    code_.place(done);
  }
}

void Compiler::deparser() {
  Slot stack = kZero;  // one test skips a stack that was never used
  Label after_stack = code_.label();
  serialized_bits_ = 0;
  for (const Json& name : root_["deparsers"].at(0)["order"].items()) {
    const Header& header = layout_.header(name);
    if (header.stack_used != std::exchange(stack, header.stack_used)) {
      code_.place(std::exchange(after_stack, code_.label()));
      if (stack != kZero && !traced_) code_.jump(after_stack, Op::IfEqual, stack);
    }
    code_.free_temporaries();
    put_header(header);
  }
  code_.place(after_stack);
  program_.serialized_bytes = std::max(program_.serialized_bytes, serialized_bits_ / 8);
}

}  // namespace p4qos::executor
