// Time in whole nanoseconds.
#pragma once

#include <cstdint>

namespace p4qos::traffic {

using Nanos = int64_t;
constexpr Nanos kMillisecond = 1'000'000;
constexpr Nanos kSecond = 1'000'000'000;
constexpr Nanos kNever = INT64_MAX;

inline Nanos nanos(double seconds) { return static_cast<Nanos>(seconds * 1e9); }
inline double seconds(Nanos time) { return static_cast<double>(time) / 1e9; }

}  // namespace p4qos::traffic
