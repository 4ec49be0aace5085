// Parser states.
#include "executor/compiler.h"

namespace p4qos::executor {
namespace {

constexpr int kMaxParserLoops = 10'000;

}  // namespace

Word Compiler::error_code(const char* error) {
  const auto found = program_.errors.find(error);
  if (found == program_.errors.end()) fail("the program lacks the error", error);
  return found->second;
}

Label Compiler::rejection(const char* error) {
  const auto [place, is_new] = rejections_.emplace(error_code(error), 0);
  if (is_new) place->second = code_.label();
  return place->second;
}

void Compiler::parser() {
  const Json& description = root_["parsers"].at(0);
  const Graph states = sorted(
      description["init_state"],
      [&](const Json& name) -> const Json& { return description["parse_states"].find("name", name); },
      [](const Json& state) {
        std::vector<const Json*> next;
        for (const Json& transition : state["transitions"].items()) next.push_back(&transition["next_state"]);
        return next;
      });
  rejections_.clear();
  parsed_ = code_.label();
  code_.move(kCursor, code_.constant(kPacketStart));
  code_.move(kLoops, kZero);
  for (const Json* state : states.order) {
    within("parser state", (*state)["name"], [&] {
      code_.place(states.label((*state)["name"]));
      for (const Json& step : (*state)["parser_ops"].items()) parser_operation(step);
      transitions(*state, states);
    });
  }
  const auto finish = [this](Label label, Word error) {
    code_.place(label);
    code_.move(program_.parser_error.slot, code_.constant(error & program_.parser_error.mask));
    code_.jump(parsed_);
  };
  for (const auto& [error, label] : rejections_) finish(label, error);
  finish(states.end, error_code("NoError"));
  code_.place(parsed_);
  checksums(true);
}

void Compiler::parser_operation(const Json& description) {
  const std::string& op = description["op"].text();
  const Json& arguments = description["parameters"];
  code_.free_temporaries();
  if (op == "extract" || op == "extract_VL") {
    const Json* bits = op == "extract" ? nullptr : &arguments.at(1);
    const std::string& type = arguments.at(0)["type"].text();
    if (type == "regular") return extract(layout_.header(arguments.at(0)["value"]), bits);
    if (type != "stack") refuse("extraction into", type);
    const HeaderGroup& stack = layout_.stack(arguments.at(0)["value"]);
    code_.jump(rejection("StackOutOfBounds"), Op::IfNotLess, stack.next, code_.constant(stack.members.size()));
    for_chosen({stack.members, slot_value(stack.next)}, [&](Header& header) {
      code_.free_temporaries();
      extract(header, bits);
    });
    code_.emit({Op::Add, stack.next, stack.next, code_.constant(1)});
  } else if (op == "set" && arguments.at(1)["type"].text() == "lookahead") {
    with_field(arguments.at(0), [&](Field& field) { write(field, lookahead(arguments.at(1)["value"], true)); });
  } else if (op == "set") {
    assign(arguments.at(0), arguments.at(1));
  } else if (op == "verify") {
    const Label holds = code_.label();
    values_.jump_if(value(arguments.at(0)), true, holds);
    code_.move(program_.parser_error.slot, word(arguments.at(1)), program_.parser_error.mask);
    code_.jump(parsed_);
    code_.place(holds);
  } else if (op == "advance") {
    const Slot bits = word(arguments.at(0));
    code_.jump(rejection("ParserInvalidArgument"), Op::IfUnequal, code_.compute(Op::And, bits, code_.constant(7)));
    const Slot bytes = code_.compute(Op::Shr, bits, code_.constant(3));
    require_bytes(bytes);
    code_.emit({Op::Add, kCursor, kCursor, bytes});
  } else if (op == "primitive") {
    primitive(arguments.at(0));
  } else {
    refuse("the parser operation", op);
  }
}

void Compiler::require_bytes(Slot count) {
  code_.jump(rejection("PacketTooShort"), Op::IfLess, kEnd, code_.compute(Op::Add, kCursor, count));
}

void Compiler::extract(Header& header, const Json* varbit_bits) {
  if (header.is_metadata || header.fixed_bits % 8 != 0 || (header.varbit == nullptr) != (varbit_bits == nullptr)) {
    refuse("this way of extracting", header.name);
  }
  Slot size = code_.constant(header.fixed_bits / 8);
  Slot extra = kZero;
  if (varbit_bits != nullptr) {
    const Slot bits = word(*varbit_bits);
    code_.jump(rejection("ParserInvalidArgument"), Op::IfUnequal, code_.compute(Op::And, bits, code_.constant(7)));
    extra = code_.compute(Op::Shr, bits, code_.constant(3));
    size = code_.compute(Op::Add, size, extra);
    const Label fits = code_.label();
    code_.jump(fits, Op::IfNotLess, code_.constant(header.varbit->width / 8), extra);
    require_bytes(size);
    code_.jump(rejection("HeaderTooShort"));
    code_.place(fits);
  }
  require_bytes(size);
  set_valid(header, true);
  Slot origin = kCursor;
  for (Field& field : header.fields) {
    if (field.is_varbit) {
      if (field.offset % 8 != 0) refuse("a start within a byte for the varbit", field.name);
      code_.emit({Op::Add, field.slot, origin, code_.constant(field.offset / 8)});
      code_.move(field.slot + 1, extra);
      origin = code_.compute(Op::Add, origin, extra);
    } else {
      store(field, values_.leaf(Expression::kPacket, field.width, origin, field.offset));
    }
  }
  code_.emit({Op::Add, kCursor, kCursor, size});
  std::int32_t index = 0;
  while (&layout_.headers[index] != &header) ++index;
  code_.emit({Op::NoteHeader, kZero, kZero, kZero, kZero, index});
}

// As in BMv2, the check covers the width but not the offset, and a select's key has none. The bytes that BMv2 would
// read beyond the packet are zeros here.
Value Compiler::lookahead(const Json& reference, bool checked) {
  const int offset = reference.at(0).integer(0, kMaxBits);
  const int width = reference.at(1).integer(0, kMaxBits);
  program_.lookahead_bytes = std::max<std::size_t>(program_.lookahead_bytes, (offset + width + 7) / 8);
  if (checked) require_bytes(code_.constant((width + 7) / 8));
  return values_.leaf(Expression::kPacket, width, kCursor, offset);
}

void Compiler::transitions(const Json& state, const Graph& states) {
  struct KeyWord {
    Slot slot;
    int position;  // in a transition's value, where each field is padded to whole bytes
    int width, padded_width;
  };
  std::vector<KeyWord> key;
  int position = 0;
  code_.free_temporaries();
  const std::vector<Json>& elements = state["transition_key"].items();
  for (auto element = elements.rbegin(); element != elements.rend(); ++element) {
    Value part = (*element)["type"].text() == "lookahead" ? lookahead((*element)["value"], false) : value(*element);
    const int width = part->bits + (part->negative ? 1 : 0);
    const int padded = (width + 7) / 8 * 8;
    for (int low = 0; low < width; low += 64) {
      const Slot slot = values_.masked_word(part, low / 64, low_bits(width - low));
      key.push_back({slot, position + low, std::min(width - low, 64), std::min(padded - low, 64)});
    }
    position += padded;
  }
  const auto go = [&](Label target) {
    if (!code_.is_placed(target)) return code_.jump(target);
    code_.emit({Op::Add, kLoops, kLoops, code_.constant(1)});
    code_.jump(target, Op::IfLess, kLoops, code_.constant(kMaxParserLoops));
    code_.jump(rejection("ParserTimeout"));
  };
  Label otherwise = states.end;
  for (const Json& transition : state["transitions"].items()) {
    const Json& type = transition.optional("type");
    if (type.is_null() ? transition["value"].text() == "default" : type.text() == "default") {
      otherwise = states.label(transition["next_state"]);
      continue;
    }
    const Label no_match = code_.label();
    const Json& given_mask = transition.optional("mask");
    for (const KeyWord& part : key) {
      const Word mask =
          low_bits(part.padded_width) & (given_mask.is_null() ? kOnes : bits_of(given_mask.hex(), part.position));
      const Slot wanted = code_.constant(bits_of(transition["value"].hex(), part.position) & mask);
      code_.jump(no_match, Op::IfUnequal, values_.masked_word(slot_value(part.slot, part.width), 0, mask), wanted);
    }
    go(states.label(transition["next_state"]));
    code_.place(no_match);
  }
  go(otherwise);
}

}  // namespace p4qos::executor
