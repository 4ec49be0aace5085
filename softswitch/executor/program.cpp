#include "executor/program.h"

#include "executor/compiler.h"

namespace p4qos::executor {
namespace {

constexpr int kMaxCells = 1 << 24;  // of each kind

Json read_root(std::string_view text) {
  Json root = Json::parse(text);
  const int version = root["__meta__"]["version"].at(0).integer();
  if (version != 2) refuse("the JSON format version", std::to_string(version));
  for (const Json& instance : root.optional("extern_instances").items()) refuse("the extern", instance["type"].text());
  for (const Json& set : root.optional("parse_vsets").items()) refuse("the parser value set", set["name"].text());
  for (const Json& stack : root.optional("header_union_stacks").items()) {
    refuse("the stack of header unions", stack["name"].text());
  }
  return root;
}

// Returns the number of cells in all.
std::size_t read_arrays(const Json& descriptions, std::vector<Array>& arrays) {
  int cells = 0;
  for (const Json& description : descriptions.items()) {
    Array array{description["name"].text(), cells};
    if (description.has("rate_count") && description["rate_count"].integer() != 2)
      refuse("a number of rates other than two for the meter", array.name);
    if (description.has("type")) array.of_bytes = description["type"].text() == "bytes";
    if (description.has("bitwidth")) array.width = description["bitwidth"].integer();
    if (array.width > 64) refuse("a width above 64 bits for the register", array.name);
    if (description.optional("is_direct").flag()) continue;
    array.size = description["size"].integer();
    if (array.size > static_cast<std::size_t>(kMaxCells - cells)) refuse("an array as large as", array.name);
    cells += static_cast<int>(array.size);
    arrays.push_back(std::move(array));
  }
  return cells;
}

std::vector<FieldList> read_lists(const Json& descriptions, Layout& layout) {
  std::vector<FieldList> lists;
  for (const Json& description : descriptions.items()) {
    FieldList list{description["name"].text(), static_cast<Word>(description["id"].integer()), {}};
    for (const Json& element : description["elements"].items()) {
      if (element["type"].text() != "field") refuse("an element that is no field in", list.name);
      const Field& field = layout.field(element["value"]);
      if (field.is_varbit) refuse("a varbit in", list.name);
      list.fields.push_back(&field);
    }
    lists.push_back(std::move(list));
  }
  return lists;
}

}  // namespace

Program::Program(std::string_view json) : root(read_root(json)), layout(root, slots) {
  registers.resize(read_arrays(root.optional("register_arrays"), register_arrays));
  counters.resize(read_arrays(root.optional("counter_arrays"), counter_arrays));
  meters.resize(read_arrays(root.optional("meter_arrays"), meter_arrays));
  for (const Json& pair : root["errors"].items()) errors[pair.at(0).text()] = pair.at(1).integer();
  field_lists = read_lists(root.optional("field_lists"), layout);
  digest_lists = read_lists(root.optional("learn_lists"), layout);
  for (const auto& [standard, name] : {std::pair{&ingress_port, "ingress_port"},
                                       {&packet_length, "packet_length"},
                                       {&instance_type, "instance_type"},
                                       {&ingress_timestamp, "ingress_global_timestamp"},
                                       {&egress_spec, "egress_spec"},
                                       {&mcast_grp, "mcast_grp"},
                                       {&egress_rid, "egress_rid"},
                                       {&parser_error, "parser_error"}}) {
    const Field* field = layout.standard(name);
    if (field == nullptr) fail("this is no v1model program: standard_metadata lacks", name);
    *standard = {field->slot, low_bits(field->width)};
  }
  for (const Json& pipeline : root["pipelines"].items()) {
    for (const Json& table : pipeline["tables"].items()) {
      within("table", table["name"], [&] { table_index.push_back(&tables.emplace_back(table, root, layout)); });
    }
  }
  Compiler(*this).compile();
}

}  // namespace p4qos::executor
