// The frames of one open-loop source, in order of time.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lab/system.h"

namespace p4qos::lab {

/// The start of a generated packet's payload. It makes the packet unique, and tells the sink its flow and age.
struct Tag {
  uint32_t flow;
  uint32_t sent_us;  // from the start of traffic; it wraps after 71 minutes
};

struct UdpFlow {
  uint16_t sport = 0;
  uint16_t dport = 0;
  uint16_t address_step = 0;
  bool reported = false;
  uint32_t last_tag_us = 0;  // this and `sent` belong to the sending thread, the rest to the sinks'
  uint64_t sent = 0;
  uint64_t received = 0;
  uint64_t payload_bytes = 0;
  Nanos delay_sum = 0;
};

class Timetable {
 public:
  virtual ~Timetable() = default;

  /// Moves to the next frame. After the last, `due` is kNever.
  virtual void advance() = 0;
  /// Makes the frame, of `bytes` bytes, to be sent at `time`.
  virtual const uint8_t* frame(Nanos time) = 0;

  Nanos due = kNever;
  size_t bytes = 0;
};

/// Its flows are those of `flows` from `first_flow` on. They count what is sent from `warmup`.
std::unique_ptr<Timetable> generated(const std::string& spec, std::vector<uint8_t> head, std::vector<UdpFlow>& flows,
                                     size_t first_flow, Nanos warmup);

/// From a file of (float64 seconds, uint32 captured, uint32 length, the captured bytes).
std::unique_ptr<Timetable> replayed(const std::string& path);

}  // namespace p4qos::lab
