#include "executor/json.h"

#include <charconv>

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

class Json::Reader {
 public:
  explicit Reader(std::string_view text) : text_(text) { take("\xEF\xBB\xBF"); }

  void read_all(Json& root) {
    read(root, 0);
    skip_space();
    if (at_ != text_.size()) malformed();
  }

 private:
  static constexpr int kMaxDepth = 600;

  [[noreturn]] void malformed() const { fail("malformed JSON at byte " + std::to_string(at_)); }

  void skip_space() {
    while (at_ < text_.size() && static_cast<unsigned char>(text_[at_]) <= ' ') ++at_;
  }

  bool take(std::string_view token) {
    skip_space();
    if (text_.substr(at_, token.size()) != token) return false;
    at_ += token.size();
    return true;
  }

  // Escapes occur only in quoted source text, which nothing reads, so they are skipped and not decoded.
  std::string read_text() {
    if (!take("\"")) malformed();
    const std::size_t start = at_;
    while (at_ < text_.size() && text_[at_] != '"') at_ += text_[at_] == '\\' ? 2 : 1;
    if (at_ >= text_.size()) malformed();
    return std::string(text_.substr(start, at_++ - start));
  }

  void read_items(Json& value, std::string_view close, int depth) {
    if (take(close)) return;
    do {
      Json& item = value.items_.emplace_back();
      item.key_ = value.type_ == Type::kObject ? read_text() : value.key_;
      if (value.type_ == Type::kObject && !take(":")) malformed();
      read(item, depth + 1);
    } while (take(","));
    if (!take(close)) malformed();
  }

  void read_number(Json& value) {
    const std::string_view digits = text_.substr(at_, text_.find_first_not_of("+-.0123456789Ee", at_) - at_);
    if (digits.empty()) malformed();
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value.integer_);
    value.type_ = error == std::errc() && end == digits.data() + digits.size() ? Type::kInteger : Type::kReal;
    at_ += digits.size();
  }

  void read(Json& value, int depth) {
    if (depth > kMaxDepth) fail("the JSON is nested too deeply");
    if (take("{")) {
      value.type_ = Type::kObject;
      read_items(value, "}", depth);
    } else if (take("[")) {
      value.type_ = Type::kArray;
      read_items(value, "]", depth);
    } else if (text_.substr(at_, 1) == "\"") {
      value.type_ = Type::kText;
      value.text_ = read_text();
    } else if (take("true")) {
      value.type_ = Type::kFlag;
      value.integer_ = 1;
    } else if (take("false")) {
      value.type_ = Type::kFlag;
    } else if (!take("null")) {
      read_number(value);
    }
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

Json Json::parse(std::string_view text) {
  Json root;
  Reader(text).read_all(root);
  return root;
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
