// Clocks and errors, as the lab's programs use them.
#pragma once

#include <cstdint>
#include <cstdio>
#include <ctime>
#include <exception>

#include "posix/descriptor.h"

namespace p4qos::lab {

using Nanos = int64_t;
constexpr Nanos kMillisecond = 1'000'000;
constexpr Nanos kSecond = 1'000'000'000;
constexpr Nanos kNever = INT64_MAX;

inline Nanos nanos(double seconds) { return static_cast<Nanos>(seconds * 1e9); }
inline double seconds(Nanos time) { return static_cast<double>(time) / 1e9; }
inline timespec to_timespec(Nanos time) { return {time / kSecond, time % kSecond}; }

inline Nanos now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

/// What to subtract from a kernel timestamp, which is wall-clock time, to get the time of `now`.
inline Nanos wall_clock_offset() {
  while (true) {
    const Nanos before = now();
    const Nanos wall = now(CLOCK_REALTIME);
    const Nanos after = now();
    if (after - before < 20'000) return wall - (before + after) / 2;
  }
}

/// Runs the body of a program or a thread. An error ends the process with one line and status 3.
template <typename Body>
int guarded(Body body) noexcept {
  try {
    return body();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    _exit(3);
  }
}

}  // namespace p4qos::lab
