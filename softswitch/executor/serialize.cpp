// Fields become bytes for hashes, for checksums and in the deparser.
#include "executor/compiler.h"

namespace p4qos::executor {

void Compiler::put(Value value, int width) {
  while (width > 0) {
    const int count = width <= kMaxPutBits ? width : (width - 1) % 32 + 1;
    width -= count;
    const Slot part = values_.word(values_.binary(Op::Shr, value, values_.constant(width)));
    code_.emit({Op::Put, kZero, part, kZero, kZero, count, low_bits(count)});
  }
}

// The fields of an invalid header are left out.
void Compiler::put_fields(const Header& header, const std::vector<const Field*>& fields) {
  const Label done = code_.label();
  values_.jump_if(validity(header), false, done);
  for (const Field* field : fields) {
    serialized_bits_ += field->width;
    if (field->is_varbit) {
      code_.emit({Op::Copy, kZero, field->slot, static_cast<Slot>(field->slot + 1)});
    } else {
      put(read_bits(*field), field->width);
    }
  }
  code_.place(done);
}

void Compiler::put_header(const Header& header) {
  if (header.fixed_bits % 8 != 0) refuse("a partial byte in the header", header.name);
  std::vector<const Field*> fields;
  fields.reserve(header.fields.size());
  for (const Field& field : header.fields) fields.push_back(&field);
  put_fields(header, fields);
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
  if (payload) code_.emit({Op::PutPayload, kZero, kCursor});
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
  serialized_bits_ = 0;
  for (const Json& name : root_["deparsers"].at(0)["order"].items()) {
    code_.free_temporaries();
    put_header(layout_.header(name));
  }
  code_.emit({Op::PutPayload, kZero, kCursor});
  program_.serialized_bytes = std::max(program_.serialized_bytes, serialized_bits_ / 8);
}

}  // namespace p4qos::executor
