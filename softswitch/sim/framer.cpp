#include "sim/framer.h"

#include <algorithm>
#include <stdexcept>

namespace p4qos::sim {
namespace {

using lab::store16;

constexpr std::size_t kTcpBytes = 20;
constexpr std::size_t kTimestampsBytes = 12;
constexpr std::size_t kMostTcpBytes = 60;
constexpr std::size_t kPayloadSeenBytes = 16;
constexpr std::uint8_t kEct0 = 2;
constexpr std::uint8_t kEct1 = 1;

std::uint8_t* store32(std::uint8_t* at, std::uint64_t value) {
  store16(at, value >> 16U);
  store16(at + 2, value);
  return at + 4;
}

std::uint64_t milliseconds(double time_s) { return static_cast<std::int64_t>(time_s * 1e3); }

}  // namespace

Framer::Framer(std::array<Bytes, 2> heads, std::uint32_t segment_bytes)
    : heads_(std::move(heads)), segment_bytes_(segment_bytes), ip_(ip_offset(heads_[0].data(), heads_[0].size())) {
  ipv6_ = ip_ != 0 && heads_[0][ip_] >> 4U == 6;
  pppoe_ = lab::parse(heads_[0].data(), heads_[0].size()).pppoe;
  const std::size_t size = ip_ + (ipv6_ ? traffic::kIpv6Bytes : traffic::kIpv4Bytes);
  if (ip_ == 0 || heads_[0].size() != size || heads_[1].size() != size) {
    throw std::invalid_argument("a source needs Ethernet and IP headers for each way");
  }
  tcp_ = heads_[0][ip_ + (ipv6_ ? 6 : 9)] == lab::kTcp;
}

std::uint32_t Framer::write(const Outgoing& packet, std::uint16_t sport, std::uint16_t dport, Bytes& frame) const {
  const Bytes& head = heads_[packet.way];
  frame.assign(head.size() + kMostTcpBytes + kPayloadSeenBytes, 0);
  std::uint8_t* transport = std::copy(head.begin(), head.end(), frame.data());
  store16(transport, packet.way == kForth ? sport : dport);
  store16(transport + 2, packet.way == kForth ? dport : sport);
  const std::size_t header_bytes = tcp_ ? write_tcp(packet, transport) : lab::kUdpBytes;
  const std::size_t transport_bytes = header_bytes + packet.message.payload_bytes;
  if (!tcp_) store16(transport + 4, transport_bytes);

  std::uint8_t* ip = &frame[ip_];
  const unsigned ect = packet.scalable ? kEct1 : kEct0;
  if (packet.ecn_capable) ip[1] |= ipv6_ ? ect << 4U : ect;
  traffic::fill_ip(ip, ipv6_, transport_bytes);
  traffic::fill_pppoe(frame.data(), pppoe_, head.size() + transport_bytes);
  frame.resize(head.size() + std::min(transport_bytes, header_bytes + kPayloadSeenBytes));
  return static_cast<std::uint32_t>(head.size() + transport_bytes);
}

// With the options that Linux sends, in its order. Returns the header's length.
std::size_t Framer::write_tcp(const Outgoing& packet, std::uint8_t* tcp) const {
  const Message& message = packet.message;
  const bool syn = (message.flags & kSyn) != 0;
  std::uint8_t* at = tcp + kTcpBytes;
  if (syn) at = store32(at, 0x0204'0000 + segment_bytes_ + kTimestampsBytes);  // MSS
  at = store32(at, syn ? 0x0402'080A : 0x0101'080A);  // SACK permitted or two no-operations; timestamps
  at = store32(at, milliseconds(message.sent_s));
  at = store32(at, milliseconds(message.echo_s));
  if (syn) at = store32(at, 0x0103'030E);  // window scale
  if (message.sack_count != 0) at = store32(at, 0x0101'0502 + 8U * message.sack_count);
  for (unsigned block = 0; block < message.sack_count; ++block) {
    for (const std::int64_t edge : {message.sacks[block].first, message.sacks[block].end}) {
      at = store32(at, packet.acknowledged + (edge - message.number) * segment_bytes_);
    }
  }
  const auto header_bytes = static_cast<std::size_t>(at - tcp);
  store32(store32(tcp + 4, packet.sequence), packet.acknowledged);
  tcp[12] = static_cast<std::uint8_t>(header_bytes << 2U);
  tcp[13] = message.flags;
  store16(tcp + 14, 0xFFFF);
  return header_bytes;
}

}  // namespace p4qos::sim
