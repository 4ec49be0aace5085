// Things that are due at set times, in order of time and then of their coming.
//
// A heap of all the ACKs in flight took a fifth of a packet's time. Here only the current day's are kept in order
// (Brown, "Calendar Queues", 1988).
#pragma once

#include <algorithm>
#include <cstdint>
#include <queue>
#include <utility>
#include <vector>

namespace p4qos::sim {

template <class Item>
class Calendar {
 public:
  [[nodiscard]] bool empty() const { return today_.empty() && filed_ == 0; }

  void push(double time_s, Item item) {
    const Entry entry{time_s, serial_++, item};
    if (day_of(time_s) <= day_) return today_.push(entry);
    if (days_.empty()) days_.resize(kDays);
    days_[day_of(time_s) % kDays].push_back(entry);
    ++filed_;
  }

  bool has_before(double time_s) {
    while (today_.empty() && filed_ != 0 && static_cast<double>(day_) < time_s * kDaysPerS) turn();
    return !today_.empty() && today_.top().time_s < time_s;
  }

  // Only after `has_before` has said that there is one.
  std::pair<double, Item> pop() {
    const Entry entry = today_.top();
    today_.pop();
    return {entry.time_s, entry.item};
  }

 private:
  static constexpr double kDaysPerS = 4096;
  static constexpr std::size_t kDays = 2048;  // what is due in a later year stays filed when its day comes round

  struct Entry {
    double time_s;
    std::uint64_t serial;
    Item item;
    bool operator<(const Entry& other) const {
      return time_s != other.time_s ? time_s > other.time_s : serial > other.serial;
    }
  };

  static std::int64_t day_of(double time_s) { return static_cast<std::int64_t>(time_s * kDaysPerS); }

  void turn() {
    std::vector<Entry>& entries = days_[++day_ % kDays];
    const auto due = std::partition(entries.begin(), entries.end(),
                                    [this](const Entry& entry) { return day_of(entry.time_s) > day_; });
    std::for_each(due, entries.end(), [this](const Entry& entry) { today_.push(entry); });
    filed_ -= entries.end() - due;
    entries.erase(due, entries.end());
  }

  std::priority_queue<Entry> today_;
  std::vector<std::vector<Entry>> days_;
  std::int64_t day_ = 0;
  std::size_t filed_ = 0;
  std::uint64_t serial_ = 0;
};

}  // namespace p4qos::sim
