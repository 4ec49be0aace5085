// Where a program's headers and metadata live.
#pragma once

#include <deque>
#include <string>

#include "executor/code.h"
#include "executor/json.h"

namespace p4qos::executor {

struct Header;

// A varbit's value can only come from the packet, so its two slots hold its position there and its length in bytes.
struct Field {
  std::string name;
  Header* header = nullptr;
  int width = 0;   // a varbit's greatest
  int offset = 0;  // in bits, not counting a varbit before it
  Slot slot = kZero;
  bool is_signed = false;
  bool is_varbit = false;
};

struct Header {
  std::string name;
  std::string type;
  bool is_metadata = false;
  std::vector<Field> fields;
  Field valid;
  Field* varbit = nullptr;
  int fixed_bits = 0;
  std::vector<Header*> rivals;  // the other members of its union
};

// A header stack or a header union.
struct HeaderGroup {
  std::string name;
  std::vector<Header*> members;
  Slot next = kZero;  // a stack's next index
};

class Layout {
 public:
  Layout(const Json& root, Slots& slots);
  Layout(const Layout&) = delete;
  Layout& operator=(const Layout&) = delete;

  Header& header(const Json& name);
  Field& field(const Json& reference);
  Field* standard(std::string_view name);  // null if standard_metadata lacks it
  HeaderGroup& stack(const Json& name);
  HeaderGroup& header_union(const Json& name);

  std::deque<Header> headers;
  // From kFirstField on lie the metadata, then the headers.
  Slot end_of_metadata = 0;

 private:
  void add_header(const Json& instance, const Json& type, Slots& slots);
  HeaderGroup group(const Json& description, const Json& instances);

  std::vector<HeaderGroup> stacks_, unions_;
};

}  // namespace p4qos::executor
