#include "executor/layout.h"

namespace p4qos::executor {
namespace {

template <typename Items>
auto& by_name(Items& items, const std::string& name, const char* complaint) {
  for (auto& item : items) {
    if (item.name == name) return item;
  }
  fail(complaint, name);
}

}  // namespace

Layout::Layout(const Json& root, Slots& slots) {
  for (const bool metadata : {true, false}) {
    for (const Json& instance : root["headers"].items()) {
      if (instance["metadata"].flag() != metadata) continue;
      add_header(instance, root["header_types"].find("name", instance["header_type"]), slots);
    }
    if (metadata) end_of_metadata = slots.add(0);
  }
  for (const Json& description : root.optional("header_stacks").items()) {
    stacks_.emplace_back(group(description, root["headers"])).next = slots.add();
  }
  for (const Json& description : root.optional("header_unions").items()) {
    const HeaderGroup& added = unions_.emplace_back(group(description, root["headers"]));
    for (Header* member : added.members) {
      for (Header* other : added.members) {
        if (other != member) member->rivals.push_back(other);
      }
    }
  }
  slots.end_fields();
}

void Layout::add_header(const Json& instance, const Json& type, Slots& slots) {
  Header& added = headers.emplace_back();
  added.name = instance["name"].text();
  added.type = type["name"].text();
  added.is_metadata = instance["metadata"].flag();
  added.fields.reserve(type["fields"].items().size());
  for (const Json& description : type["fields"].items()) {
    Field& member = added.fields.emplace_back();
    member.name = description.at(0).text();
    member.header = &added;
    member.offset = added.fixed_bits;
    member.is_varbit = description.at(1).is_text();
    if (description.items().size() > 2) {
      const Json& sign = description.at(2);
      member.is_signed = sign.is_integer() ? sign.integer() != 0 : sign.flag();
    }
    if (description.items().size() > 3 && description.at(3).flag()) refuse("the saturating field", member.name);
    if (member.is_varbit) {
      if (added.varbit != nullptr) refuse("a second varbit in", added.name);
      added.varbit = &member;
    } else {
      member.width = description.at(1).integer(0, kMaxBits);
    }
    member.slot = slots.add(member.is_varbit ? 2 : words_for(member.width));
    added.fixed_bits += member.width;
  }
  if (added.varbit != nullptr) {
    added.varbit->width = 8 * type["max_length"].integer(0, kMaxBits / 8) - (added.is_metadata ? 0 : added.fixed_bits);
    if (added.varbit->width < 0) fail("max_length is too small in", added.type);
  }
  if (added.is_metadata) return;
  if (added.fixed_bits > kMaxBits) refuse("a header as long as", added.name);
  added.valid = {"$valid$", &added, 1, 0, slots.add()};
}

HeaderGroup Layout::group(const Json& description, const Json& instances) {
  HeaderGroup result{description["name"].text(), {}};
  for (const Json& id : description["header_ids"].items()) {
    result.members.push_back(&header(instances.find("id", id)["name"]));
    if (result.members.back()->is_metadata) refuse("metadata as a member of", result.name);
  }
  if (result.members.empty()) refuse("the empty stack or union", result.name);
  return result;
}

Header& Layout::header(const Json& name) { return by_name(headers, name.text(), "there is no header"); }
HeaderGroup& Layout::stack(const Json& name) { return by_name(stacks_, name.text(), "there is no header stack"); }
HeaderGroup& Layout::header_union(const Json& name) { return by_name(unions_, name.text(), "there is no union"); }

Field& Layout::field(const Json& reference) {
  Header& owner = header(reference.at(0));
  const std::string& name = reference.at(1).text();
  return name == "$valid$" && !owner.is_metadata ? owner.valid : by_name(owner.fields, name, "there is no field");
}

Field* Layout::standard(std::string_view name) {
  Header& metadata = by_name(headers, "standard_metadata", "this is no v1model program: it lacks");
  for (Field& member : metadata.fields) {
    if (member.name != name) continue;
    if (!metadata.is_metadata || member.is_varbit || member.width == 0 || member.width > 64)
      refuse("this form of", name);
    return &member;
  }
  return nullptr;
}

}  // namespace p4qos::executor
