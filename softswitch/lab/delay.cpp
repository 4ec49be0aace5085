// p4qos-delay: holds frames for a set time, in place of netem, which some kernels lack.
//
//   lane FROM TO MTU SECONDS     frames that come in by device FROM leave by TO after SECONDS
//   flow SPORT DPORT SECONDS     packets with these ports wait this much longer in the last lane
//
// It reports "delayed FRAMES LATE LOST".
#include <sys/prctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <memory>
#include <queue>
#include <unordered_map>

#include "lab/frame.h"
#include "lab/plan.h"
#include "lab/tap.h"

namespace p4qos::lab {
namespace {

constexpr size_t kRingSlots = 2048;
constexpr size_t kMostHeld = 1U << 19U;
constexpr Nanos kLate = 5 * kMillisecond;
/// Waking costs more than sending, here and in the switch. So a busy line lets a frame wait for others, by at most
/// this long and this part of its delay.
constexpr Nanos kMostSlack = kMillisecond / 2;
constexpr Nanos kSlackDivisor = 20;

struct Lane {
  std::unique_ptr<Tap> tap;
  Descriptor outlet;
  Nanos delay;
  std::unordered_map<uint32_t, Nanos> extra;

  static uint32_t key(uint32_t sport, uint32_t dport) { return sport << 16U | dport; }

  [[nodiscard]] Nanos delay_of(const Sighting& frame) const {
    if (extra.empty()) return delay;
    const Fields fields = parse(frame.data, frame.captured).fields;
    const auto found = fields.has_ports ? extra.find(key(fields.sport, fields.dport)) : extra.end();
    return delay + (found == extra.end() ? 0 : found->second);
  }
};

struct Held {
  Nanos due;
  Nanos slack;
  uint64_t serial;
  int outlet;
  size_t buffer;

  bool operator<(const Held& other) const { return due != other.due ? due > other.due : serial > other.serial; }
};

class DelayLine {
 public:
  explicit DelayLine(std::vector<Lane> lanes) : lanes_(std::move(lanes)) {}

  void run() {
    std::vector<pollfd> watched(lanes_.size() + 1);
    watched.back() = {STDIN_FILENO, POLLIN, 0};
    while (watched.back().revents == 0) {
      for (Lane& lane : lanes_) take(lane);
      const Nanos time = now();
      release(time);
      const Nanos wake = held_.empty() ? time + kSecond : std::max(held_.top().due, time + held_.top().slack);
      const Nanos wait = std::max<Nanos>(0, wake - now());
      // A frame that comes while we sleep carries its own time, so it need wake us only if it could be due first.
      for (size_t i = 0; i < lanes_.size(); ++i) {
        watched[i] = {lanes_[i].delay < wait ? lanes_[i].tap->fd() : -1, POLLIN, 0};
      }
      const timespec timeout = to_timespec(wait);
      ppoll(watched.data(), watched.size(), &timeout, nullptr);
    }
    for (Lane& lane : lanes_) lost_ += lane.tap->dropped();
    std::cout << "delayed " << serial_ << ' ' << late_ << ' ' << lost_ << '\n';
  }

 private:
  void take(Lane& lane) {
    for (Sighting frame{}; lane.tap->next(frame);) {
      if (frame.captured < frame.length || held_.size() == kMostHeld) {
        ++lost_;
        continue;
      }
      if (spare_.empty()) {
        spare_.push_back(buffers_.size());
        buffers_.emplace_back();
      }
      buffers_[spare_.back()].assign(frame.data, frame.data + frame.length);
      const Nanos delay = lane.delay_of(frame);
      held_.push({frame.time + delay, std::min(delay / kSlackDivisor, kMostSlack), serial_++, lane.outlet.get(),
                  spare_.back()});
      spare_.pop_back();
    }
  }

  void release(Nanos time) {
    for (; !held_.empty() && held_.top().due <= time; held_.pop()) {
      const Held& held = held_.top();
      const std::vector<uint8_t>& frame = buffers_[held.buffer];
      if (time - held.due > kLate) ++late_;
      if (send(held.outlet, frame.data(), frame.size(), MSG_DONTWAIT) < 0) ++lost_;
      spare_.push_back(held.buffer);
    }
  }

  std::vector<Lane> lanes_;
  std::priority_queue<Held> held_;
  std::vector<std::vector<uint8_t>> buffers_;
  std::vector<size_t> spare_;
  uint64_t serial_ = 0;
  uint64_t late_ = 0;
  uint64_t lost_ = 0;
};

int run() {
  std::vector<Lane> lanes;
  for (Statement line; line.read();) {
    if (line.is("lane")) {
      Lane& lane = lanes.emplace_back();
      const Way from{line.next<int>(), false};
      lane.outlet = open_outlet(line.next<int>());
      lane.tap = std::make_unique<Tap>(std::vector{from}, line.next<size_t>() + kEthernetBytes, kRingSlots);
      lane.delay = nanos(line.next<double>());
    } else if (line.is("flow") && !lanes.empty()) {
      const auto sport = line.next<uint16_t>();
      const uint32_t key = Lane::key(sport, line.next<uint16_t>());
      lanes.back().extra[key] = nanos(line.next<double>());
    } else {
      throw line.unknown();
    }
  }
  prctl(PR_SET_TIMERSLACK, 1);
  say("ready");
  DelayLine(std::move(lanes)).run();
  return 0;
}

}  // namespace
}  // namespace p4qos::lab

int main() { return p4qos::lab::guarded(p4qos::lab::run); }
