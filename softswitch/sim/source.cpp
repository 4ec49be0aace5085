#include "sim/source.h"

#include <algorithm>
#include <stdexcept>

namespace p4qos::sim {

using lab::kUdpBytes;

UdpSource::UdpSource(const traffic::Spec& spec, Bytes head, std::vector<FlowHeader> flows)
    : arrivals_(spec),
      head_(std::move(head)),
      flows_(std::move(flows)),
      ip_(ip_offset(head_.data(), head_.size())),
      ipv6_(ip_ != 0 && head_[ip_] >> 4U == 6),
      udp_(ip_ + (ipv6_ ? traffic::kIpv6Bytes : traffic::kIpv4Bytes)),
      pppoe_(lab::parse(head_.data(), head_.size()).pppoe) {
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
  traffic::fill_udp(&emission.head[ip_], ipv6_, size - udp_, flows_[arrival.flow]);
  traffic::fill_pppoe(emission.head.data(), pppoe_, size);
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
