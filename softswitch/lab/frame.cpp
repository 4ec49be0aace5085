#include "lab/frame.h"

#include <algorithm>

namespace p4qos::lab {
namespace {

constexpr uint8_t kFragment = 44;
constexpr uint8_t kIcmp6 = 58;
constexpr size_t kMostTags = 2;
constexpr size_t kMostExtensions = 6;

bool is_tag(uint16_t type) { return type == 0x8100 || type == 0x88A8 || type == 0x9100; }
bool is_extension(uint8_t next) { return next == 0 || next == 43 || next == 60 || next == kFragment; }

void read_tos(unsigned tos, Headers& headers) {
  headers.fields.dscp = (tos >> 2U) & 0x3FU;
  headers.congested = (tos & 3U) == 3;
}

/// These two give the offset of the transport header in `ip`, or 0 in a later fragment.
size_t parse_ipv4(const uint8_t* ip, Headers& headers) {
  Fields& fields = headers.fields;
  fields.version = 4;
  fields.proto = ip[9];
  read_tos(ip[1], headers);
  std::copy_n(ip + 12, 4, fields.src.end() - 4);
  std::copy_n(ip + 16, 4, fields.dst.end() - 4);
  return (load16(ip + 6) & 0x1FFFU) != 0 ? 0 : (ip[0] & 0x0FU) * 4;
}

size_t parse_ipv6(const uint8_t* ip, size_t size, Headers& headers) {
  Fields& fields = headers.fields;
  fields.version = 6;
  fields.proto = ip[6];
  read_tos(load16(ip) >> 4U, headers);
  std::copy_n(ip + 8, 16, fields.src.begin());
  std::copy_n(ip + 24, 16, fields.dst.begin());
  size_t at = 40;
  // Types 133 to 136 solicit and advertise routers and neighbours, with a hop limit of 255 (RFC 4861).
  headers.neighbourly = fields.proto == kIcmp6 && ip[7] == 255 && at < size && ip[at] >= 133 && ip[at] <= 136;
  for (size_t count = 0; count < kMostExtensions && is_extension(fields.proto) && at + 8 <= size; ++count) {
    const bool fragment = fields.proto == kFragment;
    fields.proto = ip[at];
    if (fragment && (load16(ip + at + 2) & 0xFFF8U) != 0) return 0;
    at += fragment ? 8 : (size_t{ip[at + 1]} + 1) * 8;
  }
  return at;
}

}  // namespace

Headers parse(const uint8_t* frame, size_t size) {
  Headers headers;
  if (size < kEthernetBytes) return headers;
  Fields& fields = headers.fields;
  size_t at = kEthernetBytes;
  const size_t tags_end = std::min(size, at + kMostTags * kVlanBytes);
  for (; is_tag(load16(frame + at - 2)) && at + kVlanBytes <= tags_end; at += kVlanBytes) {
    if (fields.vlan == kNoVlan) fields.vlan = load16(frame + at) & 0x0FFFU;
  }
  headers.network = at;
  const uint16_t type = load16(frame + at - 2);
  headers.neighbourly = type == 0x0806;
  size_t transport = 0;
  if (type == 0x0800 && at + 20 <= size) transport = parse_ipv4(frame + at, headers);
  if (type == 0x86DD && at + 40 <= size) transport = parse_ipv6(frame + at, size - at, headers);
  if (transport >= 20 && at + transport + 4 <= size && (fields.proto == kTcp || fields.proto == kUdp)) {
    headers.transport = at + transport;
    fields.has_ports = true;
    fields.sport = load16(frame + headers.transport);
    fields.dport = load16(frame + headers.transport + 2);
  }
  return headers;
}

}  // namespace p4qos::lab
