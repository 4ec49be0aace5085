#include "lab/timetable.h"

#include <cstring>
#include <fstream>

#include "lab/frame.h"
#include "traffic/arrivals.h"
#include "traffic/udp.h"

namespace p4qos::lab {
namespace {

constexpr size_t kLargestFrame = 65536;

class Generated : public Timetable {
 public:
  Generated(const std::string& spec, std::vector<uint8_t> head, std::vector<UdpFlow>& flows, size_t first_flow,
            Nanos warmup)
      : arrivals_(traffic::parse_spec(spec)),
        headers_(parse(head.data(), head.size())),
        head_(std::move(head)),
        frame_(kLargestFrame),
        flows_(flows),
        first_flow_(first_flow),
        warmup_(warmup) {
    if (!headers_.fields.has_ports) throw std::runtime_error("a source's frames are not UDP");
  }

  void advance() override {
    due = arrivals_.next(arrival_) ? nanos(arrival_.time_s) : kNever;
    bytes = std::clamp<size_t>(arrival_.bytes, headers_.transport + kUdpBytes + sizeof(Tag), kLargestFrame);
  }

  const uint8_t* frame(Nanos time) override {
    const auto number = static_cast<uint32_t>(first_flow_ + arrival_.flow);
    UdpFlow& flow = flows_.at(number);
    const auto time_us = static_cast<uint32_t>(time / 1000);
    flow.last_tag_us = time_us == flow.last_tag_us ? time_us + 1 : time_us;
    if (time >= warmup_) ++flow.sent;

    std::copy(head_.begin(), head_.end(), frame_.begin());
    uint8_t* udp = &frame_[headers_.transport];
    const size_t udp_bytes = bytes - headers_.transport;
    const size_t address_bytes = headers_.fields.version == 4 ? 4 : 16;
    traffic::fill_udp(&frame_[headers_.network], headers_.fields.version == 6, udp_bytes,
                      {flow.sport, flow.dport, flow.address_step});
    traffic::fill_pppoe(frame_.data(), headers_.pppoe, bytes);
    store16(udp + 6, 0);
    const Tag tag{number, flow.last_tag_us};
    std::memcpy(udp + kUdpBytes, &tag, sizeof tag);
    // Both addresses lie just before the UDP header, and the payload after the tag is zeros.
    const size_t summed = 2 * address_bytes + kUdpBytes + sizeof tag;
    const uint16_t sum = traffic::checksum(udp - 2 * address_bytes, summed, kUdp + udp_bytes);
    store16(udp + 6, sum == 0 ? 0xFFFF : sum);
    return frame_.data();
  }

 private:
  traffic::Arrivals arrivals_;
  traffic::Arrival arrival_{};
  Headers headers_;
  std::vector<uint8_t> head_;
  std::vector<uint8_t> frame_;
  std::vector<UdpFlow>& flows_;
  size_t first_flow_;
  Nanos warmup_;
};

class Replayed : public Timetable {
 public:
  explicit Replayed(const std::string& path) : file_(path, std::ios::binary) { check(file_ ? 0 : -1, path.c_str()); }

  void advance() override {
    struct {
      double time_s;
      uint32_t captured;
      uint32_t length;
    } head{};
    due = kNever;
    if (!file_.read(reinterpret_cast<char*>(&head), sizeof head)) return;
    bytes = head.length;
    frame_.assign(std::max(head.length, head.captured), 0);
    if (file_.read(reinterpret_cast<char*>(frame_.data()), head.captured)) due = nanos(head.time_s);
  }

  const uint8_t* frame(Nanos /*time*/) override { return frame_.data(); }

 private:
  std::ifstream file_;
  std::vector<uint8_t> frame_;
};

}  // namespace

std::unique_ptr<Timetable> generated(const std::string& spec, std::vector<uint8_t> head, std::vector<UdpFlow>& flows,
                                     size_t first_flow, Nanos warmup) {
  return std::make_unique<Generated>(spec, std::move(head), flows, first_flow, warmup);
}

std::unique_ptr<Timetable> replayed(const std::string& path) { return std::make_unique<Replayed>(path); }

}  // namespace p4qos::lab
