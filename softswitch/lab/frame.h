// Reads the headers of an Ethernet frame. It stops where the P4 parser stops, and shares no code with it,
// so each checks the other.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace p4qos::lab {

constexpr uint16_t kNoVlan = 0xFFFF;
constexpr size_t kEthernetBytes = 14;
constexpr size_t kVlanBytes = 4;
constexpr size_t kUdpBytes = 8;
constexpr uint8_t kTcp = 6;
constexpr uint8_t kUdp = 17;

inline uint16_t load16(const uint8_t* at) { return static_cast<uint16_t>(at[0] << 8U | at[1]); }
inline void store16(uint8_t* at, size_t value) {
  at[0] = static_cast<uint8_t>(value >> 8U);
  at[1] = static_cast<uint8_t>(value);
}

/// What a policy can match on. `FIELDS` in _packets/frames.py reads this layout.
struct Fields {
  std::array<uint8_t, 16> src{};  // an IPv4 address takes the last four bytes
  std::array<uint8_t, 16> dst{};
  uint16_t sport = 0;
  uint16_t dport = 0;
  uint16_t vlan = kNoVlan;
  uint16_t port = 0;
  uint8_t version = 0;  // 0: not IP
  uint8_t dscp = 0;
  uint8_t proto = 0;
  bool has_ports = false;
};

struct Headers {
  Fields fields;
  size_t network = 0;    // where what follows the VLAN tags starts
  size_t transport = 0;  // where TCP or UDP starts, if `has_ports`
  bool congested = false;
  bool neighbourly = false;  // ARP or neighbour discovery, which belong to no class
};

Headers parse(const uint8_t* frame, size_t size);

}  // namespace p4qos::lab
