#include "lab/frame.h"

#include <algorithm>

namespace p4qos::lab {
namespace {

constexpr uint8_t kFragment = 44;
constexpr uint8_t kAuthentication = 51;
constexpr uint8_t kIcmp6 = 58;

bool is_tag(uint16_t type) { return type == 0x8100 || type == 0x88A8 || type == 0x9100; }
bool is_extension(uint8_t next) {
  return next == 0 || next == 43 || next == 60 || next == kFragment || next == kAuthentication;
}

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
  while (is_extension(fields.proto) && at + 8 <= size) {
    const uint8_t kind = fields.proto;
    fields.proto = ip[at];
    if (kind == kFragment && (load16(ip + at + 2) & 0xFFF8U) != 0) return 0;
    const size_t length = ip[at + 1];
    at += kind == kFragment ? 8 : kind == kAuthentication ? (length + 2) * 4 : (length + 1) * 8;
  }
  headers.neighbourly = fields.proto == kIcmp6 && at < size && ip[at] >= 133 && ip[at] <= 137;
  return at;
}

}  // namespace

Headers parse(const uint8_t* frame, size_t size) {
  Headers headers;
  if (size < kEthernetBytes) return headers;
  Fields& fields = headers.fields;
  size_t at = kEthernetBytes;
  for (; is_tag(load16(frame + at - 2)) && at + kVlanBytes <= size; at += kVlanBytes) {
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
