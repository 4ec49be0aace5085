// The receiving end of a TCP flow: what has arrived, and when and how to say so.
#pragma once

#include <algorithm>
#include <vector>

#include "sim/tcp/sender.h"

namespace p4qos::sim::tcp {

class Receiver {
 public:
  explicit Receiver(Manners manners) : manners_(manners) {}

  [[nodiscard]] std::int64_t expected() const { return expected_; }
  [[nodiscard]] double due_s() const { return due_s_; }
  [[nodiscard]] double stamp_s() const { return stamp_s_; }

  // Whether the ACK that is owed must go before this segment is received, so that each ACK has one kind of mark.
  [[nodiscard]] bool must_answer_before(bool congested) const {
    return manners_.exact_marks && congested != echo_ && owed_ > 0;
  }

  // `last` is true if the segment ends what the application has written.
  void receive(const Message& segment, bool congested, bool last, double now_s) {
    // An ACK echoes the earliest segment that it answers (RFC 7323).
    if (segment.number <= expected_ && owed_ == 0) stamp_s_ = std::max(stamp_s_, segment.sent_s);
    const bool in_order = segment.number == expected_ && islands_.empty();
    duplicate_ = !store(segment.number);
    latest_ = segment.number;

    const bool reduced = (segment.flags & kCwr) != 0;
    const bool echo = congested || (echo_ && !reduced && !manners_.exact_marks);
    if (congested && !echo_ && !manners_.exact_marks) quick_ = std::max(quick_, 2);
    const bool news = reduced || echo != echo_;
    echo_ = echo;

    const double gap_s = now_s - arrived_s_;
    arrived_s_ = now_s;
    if (duplicate_ || gap_s > kSilenceS) quick_ = kQuickAcks;
    const bool at_once = manners_.stack == Manners::Stack::kNs2 || !in_order || news || last || quick_ > 0;
    due_s_ = ++owed_ > 1 || at_once ? now_s : now_s + kDelayS;
  }

  Message answer() {
    Message ack;
    ack.number = expected_;
    ack.echo_s = stamp_s_;
    ack.flags = echo_ ? kAck | kEce : kAck;
    ack.duplicate = duplicate_;
    if (manners_.stack == Manners::Stack::kLinux) {
      // The latest segment's block, and those before it, which are the ones that were reported last.
      auto island = latest_ < expected_ ? islands_.end() : after(latest_);
      while (island != islands_.begin() && ack.sack_count < ack.sacks.size()) ack.sacks[ack.sack_count++] = *--island;
    }
    owed_ = 0;
    quick_ = std::max(quick_ - 1, 0);
    due_s_ = kNeverS;
    return ack;
  }

 private:
  static constexpr double kDelayS = 0.04;
  // After a silence the sender is in slow start, so for a while no ACK waits.
  static constexpr double kSilenceS = 0.3;
  static constexpr int kQuickAcks = 16;

  std::vector<Range>::iterator after(std::int64_t number) {
    return std::upper_bound(islands_.begin(), islands_.end(), number,
                            [](std::int64_t each, const Range& island) { return each < island.first; });
  }

  // False if it had come before.
  bool store(std::int64_t number) {
    if (number < expected_) return false;
    auto next = after(number);
    if (next != islands_.begin() && number < next[-1].end) return false;
    std::int64_t end = number + 1;
    if (next != islands_.end() && next->first == end) {
      end = next->end;
      next = islands_.erase(next);
    }
    if (number == expected_) {
      expected_ = end;
    } else if (next != islands_.begin() && next[-1].end == number) {
      next[-1].end = end;
    } else {
      islands_.insert(next, {number, end});
    }
    return true;
  }

  Manners manners_;
  bool echo_ = false;
  bool duplicate_ = false;
  int owed_ = 0;  // segments since the last ACK
  int quick_ = kQuickAcks;
  std::int64_t expected_ = 0;
  std::int64_t latest_ = 0;
  std::vector<Range> islands_;  // what has arrived beyond a hole, in order
  double stamp_s_ = 0;
  double arrived_s_ = 0;
  double due_s_ = kNeverS;
};

}  // namespace p4qos::sim::tcp
