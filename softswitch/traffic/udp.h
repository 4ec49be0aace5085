// Makes one flow's packet from the headers that all the flows of a UDP source share.
#pragma once

#include <cstddef>
#include <cstdint>

#include "lab/frame.h"

namespace p4qos::traffic {

constexpr std::size_t kIpv4Bytes = 20;
constexpr std::size_t kIpv6Bytes = 40;

// What sets one flow's header apart from the others'.
struct FlowHeader {
  std::uint16_t sport;
  std::uint16_t dport;
  std::uint16_t address_step;  // added to the third byte from the end of the source address
};

// The Internet checksum of an even number of bytes, and of `sum`.
inline std::uint16_t checksum(const std::uint8_t* data, std::size_t size, std::size_t sum = 0) {
  for (std::size_t at = 0; at < size; at += 2) sum += lab::load16(data + at);
  sum = (sum & 0xFFFFU) + (sum >> 16U);
  return static_cast<std::uint16_t>(~(sum + (sum >> 16U)));
}

// Sets the length and the IPv4 checksum.
inline void fill_ip(std::uint8_t* ip, bool ipv6, std::size_t transport_bytes) {
  using lab::store16;
  if (ipv6) return store16(ip + 4, transport_bytes);
  store16(ip + 2, kIpv4Bytes + transport_bytes);
  store16(ip + 10, 0);
  store16(ip + 10, checksum(ip, kIpv4Bytes));
}

// Sets the length in a PPPoE header that starts at `pppoe`, unless that is 0.
inline void fill_pppoe(std::uint8_t* frame, std::size_t pppoe, std::size_t frame_bytes) {
  if (pppoe != 0) lab::store16(frame + pppoe + 4, frame_bytes - pppoe - 6);
}

// Sets the source address, ports, lengths and IPv4 checksum in a fresh copy of the shared headers.
inline void fill_udp(std::uint8_t* ip, bool ipv6, std::size_t udp_bytes, const FlowHeader& flow) {
  using lab::store16;
  std::uint8_t* udp = ip + (ipv6 ? kIpv6Bytes : kIpv4Bytes);
  store16(udp, flow.sport);
  store16(udp + 2, flow.dport);
  store16(udp + 4, udp_bytes);
  ip[ipv6 ? 21 : 13] += flow.address_step;
  fill_ip(ip, ipv6, udp_bytes);
}

}  // namespace p4qos::traffic
