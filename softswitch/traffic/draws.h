// What one closed-loop flow draws as it goes: the same for one seed in the simulator and in real time.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "traffic/arrivals.h"

namespace p4qos::traffic {

class Draws {
 public:
  explicit Draws(uint64_t seed = 0) : seed_(seed) {}

  uint64_t burst_bytes(double mean) { return 1 + std::llround(next().exponential(mean)); }
  double pause_s(double mean_s, double shape) { return next().period(mean_s, shape); }

  /// There must be a size, and the shares must add up to 1.
  uint32_t size(const std::vector<Size>& sizes) {
    double left = next().uniform();
    auto size = sizes.begin();
    for (; size + 1 != sizes.end() && left >= size->share; ++size) left -= size->share;
    return size->bytes;
  }

 private:
  Random next() { return Random(seed_ = Random(seed_).bits()); }

  uint64_t seed_;
};

}  // namespace p4qos::traffic
