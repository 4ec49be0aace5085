// `Packets.journey` in _control/witness.py: a number that a packet has at every managed port on its way.
#pragma once

#include <cstdint>

namespace p4qos::traffic {

constexpr std::uint8_t kNoHost = 0xFF;

// Hosts are positions in the topology. Only the low 48 bits of `identity` count.
constexpr std::uint64_t journey(std::uint64_t identity, std::uint8_t from_host, std::uint8_t to_host) {
  return identity << 16U | std::uint64_t{from_host} << 8U | to_host;
}

}  // namespace p4qos::traffic
