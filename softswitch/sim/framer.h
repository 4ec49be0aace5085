// Writes the headers of a closed-loop source's packets.
#pragma once

#include <array>

#include "sim/connection.h"
#include "sim/source.h"

namespace p4qos::sim {

class Framer {
 public:
  // For each way, the Ethernet and IP headers, which name TCP or UDP. `segment_bytes` is a full segment's payload.
  Framer(std::array<Bytes, 2> heads, std::uint32_t segment_bytes);

  // The ports are those of the way forth. Returns the length on the wire.
  std::uint32_t write(const Outgoing& packet, std::uint16_t sport, std::uint16_t dport, Bytes& frame) const;

 private:
  std::size_t write_tcp(const Outgoing& packet, std::uint8_t* tcp) const;

  std::array<Bytes, 2> heads_;
  std::uint32_t segment_bytes_;
  std::size_t ip_;
  std::size_t pppoe_ = 0;
  bool ipv6_;
  bool tcp_;
};

}  // namespace p4qos::sim
