// Reads the headers of an Ethernet frame. It stops where the P4 parser stops, and shares no code with it,
// so each checks the other.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace p4qos::lab {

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

/// One IP packet's, with its TCP or UDP ports.
struct IpFields {
  std::array<uint8_t, 16> src{};  // an IPv4 address takes the last four bytes
  std::array<uint8_t, 16> dst{};
  uint16_t sport = 0;
  uint16_t dport = 0;
  uint8_t version = 0;  // 0: not IP
  uint8_t tos = 0;
  uint8_t proto = 0;
  bool has_ports = false;
};

enum class TunnelId : uint8_t { kNone, kVni, kTeid };

/// What a policy can match on, but for the length. _packets/frames.py reads this layout.
struct Fields : IpFields {
  IpFields inner;
  std::array<uint8_t, 6> dmac{};
  std::array<uint8_t, 6> smac{};
  uint32_t tunnel_id = 0;
  uint16_t ethertype = 0;  // behind the VLAN tags
  uint16_t tag = 0;        // the outer one: priority, DEI and identifier
  uint16_t port = 0;
  uint8_t exp = 0;
  bool has_ethernet = false;
  bool has_tag = false;
  bool has_label = false;
  TunnelId tunnel_id_kind = TunnelId::kNone;
  uint8_t padding = 0;
};
static_assert(sizeof(Fields) == 108, "equal fields must be equal bytes");

/// Why a frame may hold IP fields that were not read. `UNREAD` in _packets/frames.py has the same order.
enum class Unread : uint8_t { kNothing, kTags, kEthertype, kLabels, kLabelled, kPpp, kExtensions, kFragment, kTunnel };
constexpr size_t kUnreadKinds = 9;

struct Headers {
  Fields fields;
  size_t network = 0;    // where IP starts, or else what follows the VLAN tags
  size_t transport = 0;  // where TCP or UDP starts, if `has_ports`
  size_t pppoe = 0;      // where that header starts, if there is one
  bool congested = false;
  bool neighbourly = false;  // ARP, neighbour discovery or PPP's own, which belong to no class
  Unread unread = Unread::kNothing;
};

Headers parse(const uint8_t* frame, size_t size);

}  // namespace p4qos::lab
