// Follows each packet that is offered to one managed port, from the sightings of it on four wires.
#pragma once

#include <array>
#include <deque>
#include <set>
#include <string>
#include <utility>

#include "lab/frame.h"
#include "lab/system.h"

namespace p4qos::lab {

/// The last place where a packet was seen.
enum Stage : uint8_t { kArrived, kQueued, kReturned, kSent };

/// `RECORD` in _lab/observer.py reads this layout. Times are in nanoseconds from the start of traffic.
struct Record {
  std::array<Nanos, 4> times{};  // by Stage; the time of a stage that it skipped is that of the one before
  uint64_t journey = 0;
  uint32_t bytes = 0;
  uint16_t managed = 0;
  Stage stage = kArrived;
  bool marked = false;
  Fields fields;
  bool moved = false;  // it waited in the queue of the class that takes its own class's excess
  std::array<uint8_t, 3> padding{};
};
static_assert(sizeof(Record) == 160);

/// A hash of what a switch leaves alone, so that it is the same on every wire.
uint64_t identity(const uint8_t* frame, size_t captured, size_t length, const Headers& headers);

class PortLog {
 public:
  /// A packet in a queue is lost once one that entered it `overtaking` later has left.
  PortLog(uint16_t managed, Nanos overtaking) : managed_(managed), overtaking_(overtaking) {}

  void arrived(uint64_t identity, uint64_t journey, Nanos time, size_t length, const Headers& headers);
  /// `stamp` is a hash of the packet's. It tells identical frames apart, of which a queue may drop any.
  void queued(uint64_t identity, uint64_t stamp, Nanos time, uint8_t queue, bool moved);
  void returned(uint64_t identity, uint64_t stamp, Nanos time);
  void sent(uint64_t identity, Nanos time, bool congested);

  /// Appends the records, in order of arrival, of the packets whose fate is known at `time`.
  void settle(Nanos time, std::string& output);
  [[nodiscard]] bool holds_packets() const { return !waiting_[kQueued].empty(); }

 private:
  struct Packet {
    Record record;
    uint64_t identity;  // under which it waits
    uint8_t queue;
    bool came_congested;
  };

  Packet* advance(uint64_t identity, uint64_t next_identity, Stage from, Stage to, Nanos time);
  [[nodiscard]] bool settled(const Packet& packet, Nanos time) const;

  uint16_t managed_;
  Nanos overtaking_;
  std::deque<Packet> packets_;
  uint64_t first_serial_ = 0;
  Nanos last_arrival_ = 0;
  std::array<std::set<std::pair<uint64_t, uint64_t>>, kSent> waiting_;  // (identity, serial) by stage
  std::array<Nanos, 256> served_up_to_{};  // by queue: when the last packet to leave it had entered it
};

}  // namespace p4qos::lab
