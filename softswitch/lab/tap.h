// Raw frames to and from network devices.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "lab/system.h"
#include "posix/ring.h"

namespace p4qos::lab {

/// One direction of one device.
struct Way {
  int device;
  bool outgoing;

  [[nodiscard]] uint32_t key() const { return static_cast<uint32_t>(device) * 2 + (outgoing ? 1 : 0); }
};

/// A frame as it was on the wire, VLAN tag and all. The bytes last until the next call of `Tap::next`.
struct Sighting {
  Way way;
  Nanos time;  // taken by the kernel as the frame passed, however late we read it
  const uint8_t* data;
  size_t captured;
  size_t length;
};

/// Copies of frames, in the order that they passed, through a ring that is shared with the kernel.
class Tap {
 public:
  /// Keeps at least the first `snap_bytes` of each frame, and room for `slots` frames.
  Tap(const std::vector<Way>& ways, size_t snap_bytes, size_t slots);

  /// False if nothing is waiting.
  bool next(Sighting& sighting);
  /// Frames that found the ring full.
  uint64_t dropped() { return ring_.dropped(); }
  [[nodiscard]] int fd() const { return ring_.socket().get(); }

 private:
  Ring ring_;
  bool holding_ = false;
  Nanos offset_ = wall_clock_offset();
};

/// A socket that sends whole frames out of a device, and receives nothing.
Descriptor open_outlet(int device);

}  // namespace p4qos::lab
