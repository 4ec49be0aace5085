// Where simulated packets come from.
#pragma once

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "traffic/arrivals.h"
#include "traffic/udp.h"

namespace p4qos::sim {

using traffic::FlowHeader;
using Bytes = std::vector<std::uint8_t>;

struct Emission {
  double time_s = 0;
  std::uint32_t flow = 0;
  std::uint32_t wire_bytes = 0;
  Bytes head;  // the start of the frame; the rest is never made
};

class Source {
 public:
  virtual ~Source() = default;
  // False once the source has stopped. Times must not decrease.
  virtual bool next(Emission& emission) = 0;
};

// UDP packets that are copies of `head`, with their own lengths, ports and IPv4 checksum.
class UdpSource : public Source {
 public:
  UdpSource(const traffic::Spec& spec, Bytes head, std::vector<FlowHeader> flows);
  bool next(Emission& emission) override;

 private:
  traffic::Arrivals arrivals_;
  Bytes head_;
  std::vector<FlowHeader> flows_;
  std::size_t ip_;
  bool ipv6_;
  std::size_t udp_;
  std::size_t pppoe_;
};

// Packets that are fetched a batch at a time. An empty batch is the end.
class ReplaySource : public Source {
 public:
  using Fetch = std::function<std::vector<Emission>()>;

  explicit ReplaySource(Fetch fetch) : fetch_(std::move(fetch)) {}
  bool next(Emission& emission) override;

 private:
  Fetch fetch_;
  std::vector<Emission> batch_;
  std::size_t taken_ = 0;
};

// Where the IP header starts, after any VLAN tags, PPPoE and labels; 0 if the frame has none.
inline std::size_t ip_offset(const std::uint8_t* frame, std::size_t size) {
  for (std::size_t at = 12; at + 4 <= size; at += 4) {
    const unsigned type = frame[at] * 256U + frame[at + 1];
    if (type == 0x0800 || type == 0x86DD) return at + 2;
    if (type == 0x8847 || type == 0x8848 || type == 0x8864) {
      const lab::Headers headers = lab::parse(frame, size);
      return headers.fields.version == 0 ? 0 : headers.network;
    }
    if (type != 0x8100 && type != 0x88A8 && type != 0x9100) break;
  }
  return 0;
}

// DSCP and ECN; 0 if the frame is not IP.
inline std::uint8_t tos_of(const std::uint8_t* frame, std::size_t size) {
  const std::size_t ip = ip_offset(frame, size);
  if (ip == 0) return 0;
  return frame[ip] >> 4U == 4 ? frame[ip + 1] : static_cast<std::uint8_t>((frame[ip] * 256U + frame[ip + 1]) >> 4U);
}

inline bool is_marked(std::uint8_t tos) { return (tos & 3U) == 3; }

}  // namespace p4qos::sim
