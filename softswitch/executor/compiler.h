// Turns the JSON's parser, pipelines and deparser into code.
#pragma once

#include <functional>

#include "executor/expression.h"
#include "executor/program.h"

namespace p4qos::executor {

// Adds to an error the name of the object that it arose in.
template <typename Work>
void within(const char* kind, const Json& name, const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    fail(std::string(error.what()) + ", in the " + kind, name.text());
  }
}

class Compiler {
 public:
  explicit Compiler(Program& program)
      : program_(program), root_(program.root), layout_(program.layout), code_(program.slots) {}

  void compile();

 private:
  // One header, or the member of a stack at an index that only the packet decides.
  struct HeaderChoice {
    std::vector<Header*> members;
    Value index = nullptr;
  };
  // Parser states or control nodes by name, each before those that it leads to unless they form a loop.
  struct Graph {
    std::vector<const Json*> order;
    std::map<std::string, Label> labels;
    Label end = 0;
    [[nodiscard]] Label label(const Json& name) const { return name.is_null() ? end : labels.at(name.text()); }
  };
  using Successors = std::function<std::vector<const Json*>(const Json& node)>;

  // operands.cpp
  Value value(const Json& operand);
  Value operation(const Json& expression);
  Value read(const Field& field);
  Value read_bits(const Field& field);
  Value validity(const Header& header);
  Value slot_value(Slot slot, int bits = 64) { return values_.leaf(Expression::kSlots, bits, slot); }
  Value entry_data(int offset, int bits) { return slot_value(program_.slots.first_looked_up + 1 + offset, bits); }
  Value same_headers(const Header& a, const Header& b);
  Slot word(const Json& operand) { return values_.word(value(operand)); }
  HeaderChoice headers(const Json& operand);
  HeaderChoice last_of(const HeaderGroup& stack);
  Value choose(const HeaderChoice& choice, const std::function<Value(Header&)>& of);
  void for_chosen(const HeaderChoice& choice, const std::function<void(Header&)>& emit);
  void with_field(const Json& operand, const std::function<void(Field&)>& emit);
  void store(Field& field, Value value);
  void write(Field& field, Value value);
  void assign(const Json& target, const Json& source);

  // primitives.cpp
  void action(const Json& body);
  void primitive(const Json& call);
  bool header_primitive(const std::string& op, const Json& arguments);
  bool extern_primitive(const std::string& op, const Json& arguments);
  void copy_field(Field& to, const Field& from);
  void copy_fields(Header& to, const Header& from);
  void copy_header(Header& to, const Header& from);
  void set_valid(Header& header, bool valid);
  void change_validity(Header& header, bool valid);
  void shift_stack(HeaderGroup& stack, int by);

  // serialize.cpp
  void put(Value value, int width);
  void put_fields(const Header& header, const std::vector<const Field*>& fields);
  void put_header(const Header& header);
  Value calculation(const Json& name);
  void checksums(bool verify);
  void deparser();

  // parser.cpp
  void parser();
  void parser_operation(const Json& description);
  void require_bytes(Slot count);
  void extract(Header& header, const Json* varbit_bits);
  Value lookahead(const Json& reference, bool checked);
  void transitions(const Json& state, const Graph& states);
  Label rejection(const char* error);
  Word error_code(const char* error);

  // control.cpp
  Graph sorted(const Json& start, const std::function<const Json&(const Json& name)>& find, const Successors& next);
  void pipeline(const char* name);
  void table(const Json& description, const Graph& nodes);
  Slot lookup(const Table& table, int index, const Json& description);
  void start_egress();
  void stop(Ending ending) { code_.emit({Op::Stop, kZero, kEgressPort, kTruncation, kZero, ending}); }
  void stop_if(Op test, Slot a, Slot b, Ending ending);

  Program& program_;
  const Json& root_;
  Layout& layout_;
  Assembler code_;
  Expressions values_{code_};
  const Table::Action* action_ = nullptr;  // whose parameters are in reach
  std::map<Word, Label> rejections_;       // by error code
  Label parsed_ = 0;
  std::size_t serialized_bits_ = 0;
};

}  // namespace p4qos::executor
