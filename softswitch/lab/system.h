// Clocks and errors, as the lab's programs use them.
#pragma once

#include <cstdint>
#include <cstdio>
#include <ctime>
#include <exception>

#include "posix/descriptor.h"
#include "traffic/nanos.h"

namespace p4qos::lab {

using traffic::kMillisecond, traffic::kNever, traffic::kSecond, traffic::Nanos, traffic::nanos, traffic::seconds;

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
