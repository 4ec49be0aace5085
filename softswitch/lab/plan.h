// How the lab talks to its programs.
//
// A program reads its plan from standard input, one statement a line, up to the line "end". It answers "ready".
// If it keeps time, the next line is the start of traffic on the monotonic clock, in nanoseconds. The end of its
// input tells it to finish and report.
#pragma once

#include <poll.h>

#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "lab/system.h"

namespace p4qos::lab {

class Statement {
 public:
  /// False at the end of the plan.
  bool read() {
    if (!std::getline(std::cin, line_)) throw std::runtime_error("the plan has no end");
    words_ = std::istringstream(line_);
    kind_ = next<std::string>();
    return kind_ != "end";
  }

  [[nodiscard]] bool is(const char* kind) const { return kind_ == kind; }
  [[nodiscard]] std::runtime_error unknown() const { return std::runtime_error("bad line in the plan: " + line_); }

  template <typename Value>
  Value next() {
    Value value{};
    if (!(words_ >> value)) throw unknown();
    return value;
  }

  std::vector<uint8_t> hex() {
    const auto text = next<std::string>();
    std::vector<uint8_t> bytes;
    for (size_t at = 0; at < text.size(); at += 2) bytes.push_back(std::stoi(text.substr(at, 2), nullptr, 16));
    return bytes;
  }

  std::string rest() {
    std::string text;
    std::getline(words_, text);
    return text;
  }

 private:
  std::string line_;
  std::string kind_;
  std::istringstream words_;
};

inline void say(const char* word) {
  std::puts(word);
  std::fflush(stdout);
}

inline Nanos await_start() {
  say("ready");
  std::string line;
  if (!std::getline(std::cin, line)) throw std::runtime_error("the run ended before it started");
  return std::stoll(line);
}

/// Waits for up to `patience`.
inline bool told_to_finish(Nanos patience) {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  const timespec timeout = to_timespec(patience);
  return ppoll(&input, 1, &timeout, nullptr) > 0;
}

}  // namespace p4qos::lab
