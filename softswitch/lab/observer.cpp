// p4qos-observer: writes a Record of every packet that is offered to a managed port, from taps alone.
//
//   records FD                          where to write
//   drain QUIET STUCK                   seconds of silence that end the drain: with empty queues, and with others
//   stamp BYTES QUEUE_OFFSET            of the prefix that a packet has in the queue loop
//   host MAC                            the next host
//   managed DEVICE LOOP_OUT QUEUE LATE  the next managed port, two devices of its queue loop, and the seconds by which
//                                       a packet may be overtaken in its queue and still come out
//   ingress DEVICE PORT                 a port of a switch
//   route MAC MANAGED                   frames to this address, from the last ingress, are for that managed port
//
// When told to finish, it waits for the queues to drain, and reports "observed DROPPED_BY_THE_TAP".
#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <string_view>
#include <unordered_map>

#include "lab/plan.h"
#include "lab/port_log.h"
#include "lab/tap.h"
#include "traffic/journey.h"
#include "traffic/stamp.h"

namespace p4qos::lab {
namespace {

constexpr size_t kSnapBytes = 176;
constexpr size_t kRingSlots = 1U << 17U;
constexpr Nanos kRound = 20 * kMillisecond;

uint64_t mac_at(const uint8_t* bytes) {
  uint64_t mac = 0;
  std::memcpy(&mac, bytes, 6);
  return mac;
}

uint64_t next_mac(Statement& line) {
  std::vector<uint8_t> mac = line.hex();
  mac.resize(6);
  return mac_at(mac.data());
}

/// What it means to see a frame on one wire.
struct Wire {
  Stage stage = kArrived;
  size_t managed = 0;
  uint16_t port = 0;
  std::unordered_map<uint64_t, size_t> routes;
};

class Observer {
 public:
  Observer() {
    for (Statement line; line.read();) understand(line);
  }

  void run() {
    Tap tap(ways_, kSnapBytes, kRingSlots);
    start_ = await_start();
    check(fcntl(output_fd_, F_SETFL, O_NONBLOCK), "cannot use the pipe for records");
    while (!told_to_finish(kRound)) round(tap);
    last_seen_ = now();
    do {
      usleep(kRound / 1000);
      round(tap);
    } while (now() - last_seen_ < (any_queued() ? stuck_ : quiet_));

    check(fcntl(output_fd_, F_SETFL, 0), "cannot use the pipe for records");
    for (PortLog& log : logs_) log.settle(kNever, output_);
    while (!output_.empty()) flush();
    std::cout << "observed " << tap.dropped() << '\n';
  }

 private:
  void understand(Statement& line) {
    if (line.is("records")) {
      output_fd_ = line.next<int>();
    } else if (line.is("drain")) {
      quiet_ = nanos(line.next<double>());
      stuck_ = nanos(line.next<double>());
    } else if (line.is("stamp")) {
      stamp_bytes_ = line.next<size_t>();
      queue_offset_ = line.next<size_t>();
    } else if (line.is("host")) {
      hosts_.emplace(next_mac(line), static_cast<uint8_t>(hosts_.size()));
    } else if (line.is("managed")) {
      // The queue is tapped on its way out. At the loop's far end a frame may still have its time from before it.
      for (const Stage stage : {kSent, kQueued, kReturned}) {
        watch({line.next<int>(), true}) = {stage, logs_.size(), 0, {}};
      }
      logs_.emplace_back(static_cast<uint16_t>(logs_.size()), nanos(line.next<double>()));
    } else if (line.is("ingress")) {
      Wire& wire = watch({line.next<int>(), false});
      wire.port = line.next<uint16_t>();
    } else if (line.is("route") && !ways_.empty()) {
      const uint64_t mac = next_mac(line);
      wires_[ways_.back().key()].routes[mac] = line.next<size_t>();
    } else {
      throw line.unknown();
    }
  }

  Wire& watch(Way way) {
    ways_.push_back(way);
    return wires_[way.key()];
  }

  [[nodiscard]] uint8_t host_at(const uint8_t* mac) const {
    const auto found = hosts_.find(mac_at(mac));
    return found == hosts_.end() ? traffic::kNoHost : found->second;
  }

  [[nodiscard]] bool any_queued() const {
    return std::any_of(logs_.begin(), logs_.end(), [](const PortLog& log) { return log.holds_packets(); });
  }

  void round(Tap& tap) {
    Nanos read_up_to = now();
    size_t left = kRingSlots;
    for (Sighting frame{}; tap.next(frame);) {
      see(frame);
      if (--left == 0) {
        read_up_to = frame.time;
        break;
      }
    }
    for (PortLog& log : logs_) log.settle(read_up_to - start_, output_);
    flush();
  }

  void see(const Sighting& frame) {
    const Wire& wire = wires_.at(frame.way.key());
    const size_t skip = wire.stage == kQueued || wire.stage == kReturned ? stamp_bytes_ : 0;
    if (frame.time < start_ || frame.captured < skip + kEthernetBytes) return;
    Headers headers = parse(frame.data + skip, frame.captured - skip);
    if (headers.neighbourly) return;
    const uint64_t id = identity(frame.data + skip, frame.captured - skip, frame.length - skip, headers);
    const uint64_t stamp = std::hash<std::string_view>{}({reinterpret_cast<const char*>(frame.data), skip});
    const Nanos time = frame.time - start_;
    last_seen_ = std::max(last_seen_, frame.time);
    switch (wire.stage) {
      case kArrived:
        if (const auto route = wire.routes.find(mac_at(frame.data)); route != wire.routes.end()) {
          headers.fields.port = wire.port;
          const uint64_t journey = traffic::journey(id, host_at(frame.data + 6), host_at(frame.data));
          logs_.at(route->second).arrived(id, journey, time, frame.length, headers);
        }
        break;
      case kQueued:
        logs_[wire.managed].queued(id, stamp, time, frame.data[queue_offset_],
                                   traffic::was_moved(frame.data + queue_offset_));
        break;
      case kReturned: logs_[wire.managed].returned(id, stamp, time); break;
      case kSent: logs_[wire.managed].sent(id, time, headers.congested); break;
    }
  }

  /// A slow reader must not keep us from the ring, so whatever the pipe does not take stays here.
  void flush() {
    const ssize_t written = write(output_fd_, output_.data(), output_.size());
    if (written < 0 && errno == EAGAIN) return;
    output_.erase(0, check(written, "cannot write records"));
  }

  std::vector<Way> ways_;
  std::unordered_map<uint32_t, Wire> wires_;
  std::unordered_map<uint64_t, uint8_t> hosts_;
  std::vector<PortLog> logs_;
  size_t stamp_bytes_ = 0;
  size_t queue_offset_ = 0;
  int output_fd_ = -1;
  std::string output_;
  Nanos quiet_ = 0;
  Nanos stuck_ = 0;
  Nanos start_ = 0;
  Nanos last_seen_ = 0;
};

}  // namespace
}  // namespace p4qos::lab

int main() {
  return p4qos::lab::guarded([] {
    p4qos::lab::Observer().run();
    return 0;
  });
}
