#include "executor/json.h"

#include <charconv>
#include <nlohmann/json.hpp>

namespace p4qos::executor {
namespace {

std::string named(std::string_view what, std::string_view name) {
  std::string text(what);
  if (name.empty()) return text;
  text += " '";
  for (const char c : name.substr(0, 200)) text += c >= ' ' && c <= '~' ? c : '?';
  return text + "'";
}

}  // namespace

void fail(std::string_view what, std::string_view name) { throw Error(named(what, name)); }

void refuse(std::string_view what, std::string_view name) { throw Error(named(what, name) + " is not implemented"); }

// Takes the parser's events. Building the library's own tree first would be slower to compile and to run.
class Json::Builder {
 public:
  Json root;

  bool null() { return add(Type::kNull); }
  bool boolean(bool value) { return add(Type::kFlag, value ? 1 : 0); }
  bool number_integer(std::int64_t value) { return add(Type::kInteger, value); }
  bool number_unsigned(std::uint64_t value) {
    return value > INT64_MAX ? add(Type::kReal) : add(Type::kInteger, static_cast<std::int64_t>(value));
  }
  bool number_float(double, const std::string&) { return add(Type::kReal); }
  bool string(const std::string& text) { return add(Type::kText, 0, text); }
  static bool binary(const nlohmann::json::binary_t&) { return false; }  // not in JSON text
  bool start_object(std::size_t) { return add(Type::kObject); }
  bool start_array(std::size_t) { return add(Type::kArray); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(const std::string& text) {
    key_ = text;
    return true;
  }

  static bool parse_error(std::size_t at, const std::string&, const std::exception&) {
    fail("malformed JSON at byte " + std::to_string(at - 1));
  }

 private:
  static constexpr std::size_t kMaxDepth = 600;  // the compiler recurses

  bool add(Type type, std::int64_t integer = 0, const std::string& text = {}) {
    if (open_.size() > kMaxDepth) fail("the JSON is nested too deeply");
    Json& value = open_.empty() ? root : open_.back()->items_.emplace_back();
    value.type_ = type;
    value.integer_ = integer;
    value.text_ = text;
    value.key_ = !open_.empty() && open_.back()->type_ == Type::kArray ? open_.back()->key_ : key_;
    if (type == Type::kObject || type == Type::kArray) open_.push_back(&value);
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  std::vector<Json*> open_;
  std::string key_;
};

Json Json::parse(std::string_view text) {
  Builder builder;
  nlohmann::json::sax_parse(text, &builder);
  return std::move(builder.root);
}

void Json::expect(Type type, const char* noun) const {
  if (type_ != type) fail(std::string("expected ") + noun + (key_.empty() ? "" : " for"), key_);
}

const Json& Json::optional(std::string_view key) const {
  static const Json absent;
  expect(Type::kObject, "an object");
  for (const Json& item : items_) {
    if (item.key_ == key) return item;
  }
  return absent;
}

bool Json::has(std::string_view key) const { return optional(key).key_ == key; }

const Json& Json::operator[](std::string_view key) const {
  const Json& member = optional(key);
  if (member.key_ != key) fail("the JSON lacks the key", key);
  return member;
}

const std::vector<Json>& Json::items() const {
  if (!is_null()) expect(Type::kArray, "an array");
  return items_;
}

const Json& Json::at(std::size_t index) const {
  if (index >= items().size()) fail("too few items in", key_);
  return items_[index];
}

const std::string& Json::text() const {
  expect(Type::kText, "a string");
  return text_;
}

bool Json::flag() const {
  if (!is_null()) expect(Type::kFlag, "true or false");
  return integer_ != 0;
}

int Json::integer(int low, int high) const {
  expect(Type::kInteger, "an integer");
  if (integer_ < low || integer_ > high) fail(std::to_string(integer_) + " is out of range for", key_);
  return static_cast<int>(integer_);
}

Number Json::hex() const {
  std::string_view digits = text();
  if (digits.substr(0, 1) == "-") digits.remove_prefix(1);
  if (digits.substr(0, 2) == "0x") digits.remove_prefix(2);
  Number number;
  while (!digits.empty()) {
    const std::string_view last = digits.substr(digits.size() < 16 ? 0 : digits.size() - 16);
    const char* end = last.data() + last.size();
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the end is given
    if (std::from_chars(last.data(), end, number.emplace_back(), 16).ptr != end) fail("bad hexadecimal number", text_);
    digits.remove_suffix(last.size());
  }
  return number;
}

const Json& Json::find(std::string_view key, const Json& value) const {
  for (const Json& item : items()) {
    const Json& member = item[key];
    if (member.type_ == value.type_ && member.integer_ == value.integer_ && member.text_ == value.text_) return item;
  }
  fail("there is none among the " + named("program's", key_) + " with the " + std::string(key),
       value.is_text() ? value.text_ : std::to_string(value.integer_));
}

}  // namespace p4qos::executor
