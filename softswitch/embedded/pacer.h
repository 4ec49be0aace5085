// The load that a switch's packet rate is measured with.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>
#include <thread>
#include <vector>

#include "embedded/port.h"

namespace p4qos::embedded {

// Sends the frames in turn, at `rate_pps` or as near as one thread comes, and returns how many it sent.
inline std::uint64_t send_paced(Port& port, const std::vector<std::string>& frames, double rate_pps, double seconds) {
  constexpr std::uint64_t kLongestBurst = 64;
  constexpr std::chrono::microseconds kNap{100};
  const auto start = std::chrono::steady_clock::now();
  Batch batch;
  std::uint64_t sent = 0;
  while (!frames.empty()) {
    const double elapsed_s = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (elapsed_s >= seconds) break;
    const std::uint64_t due = static_cast<std::uint64_t>(elapsed_s * rate_pps) - sent;
    for (const std::uint64_t end = sent + std::min(due, kLongestBurst); sent < end; ++sent) {
      const std::string& frame = frames[sent % frames.size()];
      batch.add({port.number(), reinterpret_cast<const std::uint8_t*>(frame.data()), frame.size(), frame.size()});
    }
    port.send(batch);
    if (due <= kLongestBurst) std::this_thread::sleep_for(kNap);
  }
  return sent;
}

}  // namespace p4qos::embedded
