// What became of each packet that was offered to one managed port.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

namespace p4qos::sim {

// The first three are those of _control/witness.py.
enum Fate : std::uint8_t { kSent, kMarked, kDropped, kWaiting };

// _targets/sim/packet_log.py gives numpy the same two layouts.
struct Record {
  double arrival_s;
  double delay_s;
  std::uint64_t journey;
  std::uint32_t bytes;
  std::uint8_t traffic_class;
  Fate fate;
  bool moved;  // it waited in the queue of the class that takes its own class's excess
};

// The end of a packet that was still waiting when its record was taken.
struct Outcome {
  std::uint64_t number;
  double delay_s;
  Fate fate;
};

class PacketLog {
 public:
  static constexpr double kNoDelay = std::numeric_limits<double>::quiet_NaN();

  // Returns the packet's number in the order of arrival.
  std::uint64_t open(double arrival_s, std::uint64_t journey, std::uint32_t bytes, std::uint8_t traffic_class) {
    records_.push_back({arrival_s, kNoDelay, journey, bytes, traffic_class, kWaiting, false});
    return taken_ + records_.size() - 1;
  }

  // Only in the pass that opened the record.
  void moved(std::uint64_t number) {
    if (number >= taken_) records_[number - taken_].moved = true;
  }

  void close(std::uint64_t number, Fate fate, double delay_s) {
    if (number < taken_) {
      outcomes_.push_back({number, delay_s, fate});
    } else {
      records_[number - taken_].fate = fate;
      records_[number - taken_].delay_s = delay_s;
    }
  }

  [[nodiscard]] const std::vector<Record>& records() const { return records_; }
  [[nodiscard]] const std::vector<Outcome>& outcomes() const { return outcomes_; }

  // Forgets what the caller has now copied.
  void clear() {
    taken_ += records_.size();
    records_.clear();
    outcomes_.clear();
  }

 private:
  std::uint64_t taken_ = 0;
  std::vector<Record> records_;
  std::vector<Outcome> outcomes_;
};

}  // namespace p4qos::sim
