// Parsed JSON, whose accessors throw an Error that names the key where a value is missing or has another type.
// Only json.cpp includes the parser, which takes seconds to compile.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "executor/switch.h"

namespace p4qos::executor {

[[noreturn]] void fail(std::string_view what, std::string_view name = {});
// For valid programs that use something the executor lacks.
[[noreturn]] void refuse(std::string_view what, std::string_view name = {});

class Json {
 public:
  static Json parse(std::string_view text);

  [[nodiscard]] bool is_null() const { return type_ == Type::kNull; }
  [[nodiscard]] bool is_text() const { return type_ == Type::kText; }
  [[nodiscard]] bool is_integer() const { return type_ == Type::kInteger; }
  [[nodiscard]] bool has(std::string_view key) const;
  const Json& operator[](std::string_view key) const;
  [[nodiscard]] const Json& optional(std::string_view key) const;  // null if absent
  [[nodiscard]] const Json& at(std::size_t index) const;
  [[nodiscard]] const std::vector<Json>& items() const;  // none if null
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] bool flag() const;  // false if null
  [[nodiscard]] int integer(int low = 0, int high = INT32_MAX) const;
  [[nodiscard]] Number hex() const;  // the magnitude of "0x..." or "-0x..."

  // The item of an array whose member `key` has this value.
  [[nodiscard]] const Json& find(std::string_view key, const Json& value) const;

 private:
  enum class Type { kNull, kFlag, kInteger, kReal, kText, kArray, kObject };
  class Builder;
  void expect(Type type, const char* noun) const;

  Type type_ = Type::kNull;
  std::int64_t integer_ = 0;
  std::string key_;  // in the parent object; an array's items inherit the array's
  std::string text_;
  std::vector<Json> items_;
};

}  // namespace p4qos::executor
