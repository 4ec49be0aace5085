// Drives the executor with nothing around it, so that `p4qos bench` can time it alone.
#include <nanobind/nanobind.h>

#include "executor/switch.h"

namespace nb = nanobind;
using p4qos::executor::Frame;
using p4qos::executor::Switch;

namespace {

// Sends a frame `count` times through both passes, and returns how many came out of the second.
std::size_t circulate(Switch& program, const nb::bytes& packet, std::uint32_t port, std::uint32_t loop_in,
                      std::size_t count) {
  const Frame fresh{port, static_cast<const std::uint8_t*>(packet.data()), packet.size(), packet.size()};
  std::size_t forwarded = 0;
  for (std::uint64_t now_ns = 0; count-- > 0; now_ns += 10'000) {
    const auto& first = program.process(fresh, now_ns);
    if (first.empty()) continue;
    Frame looped = first.front();
    looped.port = loop_in;
    forwarded += program.process(looped, now_ns + 5'000).size();
  }
  return forwarded;
}

}  // namespace

void bind_circulate(nb::module_& module) { module.def("circulate", &circulate); }
