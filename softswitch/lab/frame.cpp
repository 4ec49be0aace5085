#include "lab/frame.h"

#include <algorithm>

namespace p4qos::lab {
namespace {

constexpr uint16_t kIpv4 = 0x0800;
constexpr uint16_t kIpv6 = 0x86DD;
constexpr uint16_t kArp = 0x0806;
constexpr uint16_t kLeastEthertype = 0x0600;
constexpr uint8_t kFragment = 44;
constexpr uint8_t kGre = 47;
constexpr uint8_t kIcmp6 = 58;
constexpr uint16_t kGtpPort = 2152;
constexpr uint16_t kVxlanPort = 4789;

constexpr size_t kMostTags = 2;
constexpr size_t kMostLabels = 4;
constexpr size_t kMostExtensions = 6;
constexpr size_t kMostInnerExtensions = 3;
constexpr size_t kMostGtpExtensions = 3;

bool is_tag(uint16_t type) { return type == 0x8100 || type == 0x88A8 || type == 0x9100; }
bool is_ip(uint16_t type) { return type == kIpv4 || type == kIpv6; }
bool is_extension(uint8_t next) { return next == 0 || next == 43 || next == 60 || next == kFragment; }

/// ARP, RARP, flow control, LACP, PPPoE discovery, EAPOL, LLDP, PTP, CFM and loopback tests.
bool carries_nothing(uint16_t type) {
  constexpr std::array<uint16_t, 10> types{kArp,   0x8035, 0x8808, 0x8809, 0x8863,
                                           0x888E, 0x88CC, 0x88F7, 0x8902, 0x9000};
  return std::find(types.begin(), types.end(), type) != types.end();
}

/// Each step reads one header at `at_`, moves behind it, and says whether there is more to read.
class Reader {
 public:
  Reader(const uint8_t* frame, size_t size, Headers& headers)
      : frame_(frame), size_(size), headers_(headers), fields_(headers.fields) {}

  void read() {
    if (!has(kEthernetBytes)) return;
    fields_.has_ethernet = true;
    std::copy_n(frame_, 6, fields_.dmac.begin());
    std::copy_n(frame_ + 6, 6, fields_.smac.begin());
    const uint16_t type = fields_.ethertype = ethernet();
    headers_.network = at_;
    if (at_ > kEthernetBytes) {
      fields_.has_tag = true;
      fields_.tag = load16(frame_ + kEthernetBytes);
    }
    const unsigned version = link(type);
    if (version == 0) return;
    const size_t start = at_;
    const bool has_payload = ip(version, kMostExtensions, fields_);
    if (fields_.version == 0) return;
    headers_.network = start;
    headers_.congested = (fields_.tos & 3U) == 3;
    headers_.neighbourly = version == 6 && is_discovery(start);
    if (fields_.has_ports) headers_.transport = at_;
    if (has_payload && tunnel()) inner();
  }

 private:
  [[nodiscard]] bool has(size_t bytes) const { return at_ + bytes <= size_; }
  [[nodiscard]] uint8_t byte(size_t offset) const { return frame_[at_ + offset]; }
  [[nodiscard]] uint16_t word(size_t offset) const { return load16(frame_ + at_ + offset); }
  [[nodiscard]] uint32_t long_word(size_t offset) const { return uint32_t{word(offset)} << 16U | word(offset + 2); }

  bool stop(Unread why) {
    headers_.unread = why;
    return false;
  }

  /// Types 133 to 136 solicit and advertise routers and neighbours, with a hop limit of 255 (RFC 4861).
  [[nodiscard]] bool is_discovery(size_t start) const {
    const uint8_t* ip = frame_ + start;
    return ip[6] == kIcmp6 && ip[7] == 255 && start + 40 < size_ && ip[40] >= 133 && ip[40] <= 136;
  }

  /// The type behind the addresses and tags.
  uint16_t ethernet() {
    at_ += kEthernetBytes;
    for (size_t tags = 0; tags < kMostTags && is_tag(load16(frame_ + at_ - 2)) && has(kVlanBytes); ++tags) {
      at_ += kVlanBytes;
    }
    return load16(frame_ + at_ - 2);
  }

  /// 4 or 6 if a whole IP header of that version seems to start here. Otherwise 0, and `why` is noted.
  unsigned guess_version(Unread why) {
    if (has(20) && byte(0) >= 0x45 && byte(0) <= 0x4F) return 4;
    if (has(40) && byte(0) >> 4U == 6) return 6;
    stop(why);
    return 0;
  }

  /// These three give the version of the IP header that they lead to, or 0.
  unsigned link(uint16_t type) {
    if (is_ip(type)) return type == kIpv4 ? 4 : 6;
    if (type == 0x8847 || type == 0x8848) return labels();
    if (type == 0x8864) return pppoe();
    headers_.neighbourly = type == kArp;
    if (is_tag(type)) {
      stop(Unread::kTags);
    } else if (type < kLeastEthertype ? has(8) && word(0) == 0xAAAA && is_ip(word(6)) : !carries_nothing(type)) {
      stop(Unread::kEthertype);  // a length in place of the type, and then SNAP, can lead to IP too
    }
    return 0;
  }

  unsigned pppoe() {
    const uint16_t protocol = has(8) ? word(6) : 0;
    headers_.pppoe = at_;
    at_ += 8;
    if (protocol == 0x0021 || protocol == 0x0057) return guess_version(Unread::kPpp);
    if (protocol == 0x0281) return labels();
    headers_.neighbourly = protocol >= 0x8000;
    if (!headers_.neighbourly) stop(Unread::kPpp);
    return 0;
  }

  unsigned labels() {
    for (size_t count = 0; count < kMostLabels && has(4); ++count) {
      const uint8_t bits = byte(2);
      if (count == 0) fields_.exp = (bits >> 1U) & 7U;
      fields_.has_label = true;
      at_ += 4;
      if ((bits & 1U) != 0) return guess_version(Unread::kLabelled);
    }
    stop(Unread::kLabels);
    return 0;
  }

  /// Stops at the transport header, and reads its ports.
  bool ip(unsigned version, size_t most_extensions, IpFields& fields) {
    if (!(version == 4 ? ipv4(fields) : ipv6(most_extensions, fields))) return false;
    if ((fields.proto == kTcp || fields.proto == kUdp) && has(4)) {
      fields.has_ports = true;
      fields.sport = word(0);
      fields.dport = word(2);
    }
    return true;
  }

  bool ipv4(IpFields& fields) {
    if (!has(20)) return false;
    fields.version = 4;
    fields.tos = byte(1);
    fields.proto = byte(9);
    std::copy_n(frame_ + at_ + 12, 4, fields.src.end() - 4);
    std::copy_n(frame_ + at_ + 16, 4, fields.dst.end() - 4);
    if ((word(6) & 0x1FFFU) != 0) return stop(Unread::kFragment);
    const size_t header_bytes = size_t{byte(0) & 0x0FU} * 4;
    at_ += header_bytes;
    return header_bytes >= 20;
  }

  bool ipv6(size_t most_extensions, IpFields& fields) {
    if (!has(40)) return false;
    fields.version = 6;
    fields.tos = static_cast<uint8_t>(word(0) >> 4U);
    fields.proto = byte(6);
    std::copy_n(frame_ + at_ + 8, 16, fields.src.begin());
    std::copy_n(frame_ + at_ + 24, 16, fields.dst.begin());
    at_ += 40;
    for (size_t count = 0; is_extension(fields.proto); ++count) {
      if (count == most_extensions) return stop(Unread::kExtensions);
      if (!has(4)) return false;
      const bool fragment = fields.proto == kFragment;
      fields.proto = byte(0);
      if (fragment && (word(2) & 0xFFF8U) != 0) return stop(Unread::kFragment);
      at_ += fragment ? 8 : (size_t{byte(1)} + 1) * 8;
    }
    return true;
  }

  /// Each of these says whether an IP header is due.
  bool tunnel() {
    if (fields_.proto == 4 || fields_.proto == 41) return true;
    if (fields_.proto == kGre) return gre();
    if (fields_.proto != kUdp || !fields_.has_ports) return false;
    at_ += kUdpBytes;
    if (fields_.dport == kVxlanPort) return vxlan();
    return fields_.dport == kGtpPort && gtp();
  }

  bool vxlan() {
    if (!has(8)) return stop(Unread::kTunnel);
    fields_.tunnel_id_kind = TunnelId::kVni;
    fields_.tunnel_id = long_word(4) >> 8U;
    at_ += 8;
    return bridged();
  }

  bool gtp() {
    if (!has(8) || byte(0) >> 4U != 3) return stop(Unread::kTunnel);
    fields_.tunnel_id_kind = TunnelId::kTeid;
    fields_.tunnel_id = long_word(4);
    const uint8_t flags = byte(0);
    if (byte(1) != 255) return false;  // signalling, and no user's packet
    at_ += (flags & 7U) != 0 ? 12 : 8;
    if ((flags & 4U) == 0) return true;
    for (size_t count = 0; has(1) && frame_[at_ - 1] != 0; ++count) {
      if (count == kMostGtpExtensions || byte(0) == 0) return stop(Unread::kTunnel);
      at_ += size_t{byte(0)} * 4;
    }
    return true;
  }

  bool gre() {
    if (!has(4) || (word(0) & 0x4007U) != 0) return stop(Unread::kTunnel);
    const uint16_t flags = word(0);
    const uint16_t type = word(2);
    at_ += 4;
    for (const unsigned option : {0x8000U, 0x2000U, 0x1000U}) at_ += (flags & option) != 0 ? 4 : 0;
    if (type == 0x6558) return bridged();
    return is_ip(type) || stop(Unread::kTunnel);
  }

  bool bridged() {
    if (!has(kEthernetBytes)) return stop(Unread::kTunnel);
    const uint16_t type = ethernet();
    return is_ip(type) || (!carries_nothing(type) && stop(Unread::kTunnel));
  }

  void inner() {
    if (const unsigned version = guess_version(Unread::kTunnel)) ip(version, kMostInnerExtensions, fields_.inner);
  }

  const uint8_t* frame_;
  size_t size_;
  size_t at_ = 0;
  Headers& headers_;
  Fields& fields_;
};

}  // namespace

Headers parse(const uint8_t* frame, size_t size) {
  Headers headers;
  Reader(frame, size, headers).read();
  return headers;
}

}  // namespace p4qos::lab
