// The program's code, specialised for each path that a packet has taken through it. The paths form trees that branch
// at the tests which the way so far does not settle. They depend on no table entry and no register.
#pragma once

#include "executor/program.h"

namespace p4qos::executor {

class Paths {
 public:
  explicit Paths(Program& program);
  Paths(const Paths&) = delete;
  Paths& operator=(const Paths&) = delete;
  ~Paths();

  // Asked once for each run. False while so many runs take new paths that the program's own code is quicker.
  bool pay_off() { return (credit_ = std::min(credit_ + 1, kMostCredit)) > 0; }
  const Instruction* enter(Start start) {
    if (is_full_) forget();
    return &code_[roots_[start]];
  }
  // Called by the Explore at `from`. Adds the packet's way up to its next open test, and returns where that begins.
  const Instruction* extend(Start start, const Instruction* from);

 private:
  class Walk;
  static constexpr int kRunsPerNewPath = 64;
  static constexpr int kMostCredit = 2048 * kRunsPerNewPath;

  void forget();

  Program& program_;
  Slot first_slot_;  // of its kPathSlots: what a path computes, then the constants of all paths
  Code code_;        // begins with the Explore that every branch goes to until a packet has taken it
  std::array<std::size_t, kStarts> roots_{};
  std::map<Word, Slot> constants_;
  std::unique_ptr<Walk> walk_;  // which waits at the Explore that ends the code
  int credit_ = kMostCredit;
  bool is_full_ = false;
};

}  // namespace p4qos::executor
