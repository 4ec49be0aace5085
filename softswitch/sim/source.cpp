#include "sim/source.h"

#include <algorithm>
#include <stdexcept>

namespace p4qos::sim {
namespace {

constexpr std::size_t kIpv4Bytes = 20;
constexpr std::size_t kIpv6Bytes = 40;
constexpr std::size_t kUdpBytes = 8;

void put16(std::uint8_t* at, std::size_t value) {
  at[0] = static_cast<std::uint8_t>(value >> 8U);
  at[1] = static_cast<std::uint8_t>(value);
}

// The checksum field itself must hold 0.
unsigned ipv4_checksum(const std::uint8_t* header) {
  unsigned sum = 0;
  for (std::size_t at = 0; at < kIpv4Bytes; at += 2) sum += header[at] * 256U + header[at + 1];
  sum = (sum & 0xFFFFU) + (sum >> 16U);
  return ~(sum + (sum >> 16U));
}

}  // namespace

UdpSource::UdpSource(const traffic::Spec& spec, Bytes head, std::vector<FlowHeader> flows)
    : arrivals_(spec),
      head_(std::move(head)),
      flows_(std::move(flows)),
      ip_(ip_offset(head_.data(), head_.size())),
      ipv6_(ip_ != 0 && head_[ip_ - 2] != 0x08),
      udp_(ip_ + (ipv6_ ? kIpv6Bytes : kIpv4Bytes)) {
  if (ip_ == 0 || head_.size() < udp_ + kUdpBytes || flows_.size() != spec.flows) {
    throw std::invalid_argument("a source needs IP and UDP headers, and the ports of every flow");
  }
}

bool UdpSource::next(Emission& emission) {
  traffic::Arrival arrival{};
  if (!arrivals_.next(arrival)) return false;
  const std::size_t size = std::max<std::size_t>(arrival.bytes, udp_ + kUdpBytes);
  emission.time_s = arrival.time_s;
  emission.flow = arrival.flow;
  emission.wire_bytes = static_cast<std::uint32_t>(size);
  emission.head.assign(head_.data(), head_.data() + std::min(size, head_.size()));

  const FlowHeader& flow = flows_[arrival.flow];
  std::uint8_t* ip = &emission.head[ip_];
  std::uint8_t* udp = &emission.head[udp_];
  put16(udp, flow.sport);
  put16(udp + 2, flow.dport);
  put16(udp + 4, size - udp_);
  if (ipv6_) {
    put16(ip + 4, size - udp_);
    ip[21] += flow.address_step;
  } else {
    put16(ip + 2, size - ip_);
    ip[13] += flow.address_step;
    put16(ip + 10, ipv4_checksum(ip));
  }
  return true;
}

bool ReplaySource::next(Emission& emission) {
  if (taken_ == batch_.size()) {
    batch_ = fetch_();
    taken_ = 0;
    if (batch_.empty()) return false;
  }
  emission = std::move(batch_[taken_++]);
  return true;
}

}  // namespace p4qos::sim
