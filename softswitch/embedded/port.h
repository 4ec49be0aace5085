// One network interface, read through a memory-mapped ring and written in batches.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "executor/switch.h"
#include "posix/ring.h"

namespace p4qos::embedded {

struct PortStatistics {
  std::uint64_t received = 0;
  std::uint64_t sent = 0;
  std::uint64_t receive_dropped = 0;  // the ring was full, or the frame could not be read whole
  std::uint64_t send_dropped = 0;     // the kernel refused the frame
};

// Frames laid end to end. It keeps its memory from one batch to the next.
struct Batch {
  std::vector<std::uint8_t> bytes;
  std::vector<std::size_t> sizes;

  void add(const executor::Frame& frame) {
    bytes.insert(bytes.end(), frame.data, frame.data + frame.size);
    sizes.push_back(frame.size);
  }
};

class Port {
 public:
  Port(std::uint32_t number, const std::string& interface);

  [[nodiscard]] std::uint32_t number() const { return number_; }
  [[nodiscard]] int fd() const { return ring_.socket().get(); }

  // For one thread only. While `has_frame`, `frame` gives the oldest, if it is to be forwarded, and `release` returns
  // its memory to the kernel.
  [[nodiscard]] bool has_frame() const { return ring_.has_frame(); }
  std::optional<executor::Frame> frame();
  void release() { ring_.release(); }

  // Never blocks, and leaves the batch empty.
  void send(Batch& batch);
  // A socket whose link went down stays ready until its error is read.
  void clear_error() const;
  PortStatistics statistics();

 private:
  bool read_oversized(std::size_t size);

  std::uint32_t number_;
  Ring ring_;
  std::vector<std::uint8_t> oversized_;
  std::atomic<std::uint64_t> received_{0}, sent_{0}, receive_dropped_{0}, send_dropped_{0};
};

}  // namespace p4qos::embedded
