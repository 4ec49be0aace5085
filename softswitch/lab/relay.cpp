// p4qos-relay: takes a queue loop's frames through one of Linux's own queues, which cannot read behind the stamp.
//
// The queue gets each frame as plain Ethernet and at its own length. The stamp and the link's headers wait here,
// under a ticket that travels in place of the MAC addresses.
//
//   stamp BYTES QUEUE_OFFSET       of the prefix that a packet has in the queue loop
//   keep SECONDS                   after so long, a frame that has not come back is taken for dropped
//   port FROM QUEUE TO MTU         stamped frames come in by FROM and leave by TO; QUEUE leads to the queue and back
//   priority PORT NUMBER VALUE     frames whose stamp has this queue number get this skb->priority
//
// Further plans may follow while it runs.
#include <sys/socket.h>

#include <algorithm>
#include <map>
#include <memory>

#include "lab/frame.h"
#include "lab/plan.h"
#include "lab/tap.h"

namespace p4qos::lab {
namespace {

constexpr size_t kRingSlots = 4096;
constexpr size_t kTicketOffset = 4;
constexpr size_t kTypeOffset = 12;
constexpr uint8_t kLocalUnicast = 2;

struct Port {
  std::unique_ptr<Tap> from_switch;
  std::unique_ptr<Tap> from_queue;
  Descriptor to_queue;
  Descriptor to_switch;
  std::array<uint32_t, 256> priorities{};
  uint32_t priority = 0;  // of `to_queue`
};

/// What comes before a frame's IP packet.
struct Head {
  Nanos time;
  std::vector<uint8_t> bytes;
};

class Relay {
 public:
  void run() {
    do {
      for (Statement line; line.read();) understand(line);
      say("ready");
      relay_until_told();
    } while (std::cin.peek() != EOF);
  }

 private:
  void understand(Statement& line) {
    if (line.is("stamp")) {
      stamp_bytes_ = line.next<size_t>();
      queue_offset_ = line.next<size_t>();
    } else if (line.is("keep")) {
      keep_ = nanos(line.next<double>());
    } else if (line.is("port")) {
      Port& port = ports_.emplace_back();
      const Way from{line.next<int>(), false};
      const Way back{line.next<int>(), false};
      port.to_queue = open_outlet(back.device);
      port.to_switch = open_outlet(line.next<int>());
      const size_t most_bytes = line.next<size_t>() + kEthernetBytes + stamp_bytes_;
      port.from_switch = std::make_unique<Tap>(std::vector{from}, most_bytes, kRingSlots);
      port.from_queue = std::make_unique<Tap>(std::vector{back}, most_bytes, kRingSlots);
    } else if (line.is("priority")) {
      Port& port = ports_.at(line.next<size_t>());
      uint32_t& priority = port.priorities.at(line.next<size_t>());
      priority = line.next<uint32_t>();
    } else {
      throw line.unknown();
    }
  }

  void relay_until_told() {
    std::vector<pollfd> watched{{STDIN_FILENO, POLLIN, 0}};
    for (const Port& port : ports_) {
      watched.push_back({port.from_switch->fd(), POLLIN, 0});
      watched.push_back({port.from_queue->fd(), POLLIN, 0});
    }
    while (watched.front().revents == 0) {
      bool busy = false;
      for (Port& port : ports_) {
        Sighting frame{};
        if (port.from_queue->next(frame)) {
          restamp(port, frame);
          busy = true;
        }
        if (port.from_switch->next(frame)) {
          unstamp(port, frame);
          busy = true;
        }
      }
      poll(watched.data(), watched.size(), busy ? 0 : -1);
    }
  }

  // What either of these loses, the observer finds missing beyond the queue's own count of drops.
  void unstamp(Port& port, const Sighting& frame) {
    if (frame.captured < frame.length || frame.length < stamp_bytes_ + kEthernetBytes) return;
    const size_t length = frame.length - stamp_bytes_;
    const Headers headers = parse(frame.data + stamp_bytes_, length);
    const uint8_t* packet = frame.data + stamp_bytes_ + std::clamp(headers.network, kEthernetBytes, length);
    while (!heads_.empty() && frame.time - heads_.begin()->second.time > keep_) heads_.erase(heads_.begin());
    heads_.emplace_hint(heads_.end(), ++ticket_, Head{frame.time, {frame.data, packet}});

    buffer_.assign(length, 0);
    buffer_[0] = kLocalUnicast;
    std::memcpy(&buffer_[kTicketOffset], &ticket_, sizeof ticket_);
    const uint8_t version = headers.fields.version;
    store16(&buffer_[kTypeOffset], version == 0 ? headers.fields.ethertype : version == 4 ? ETH_P_IP : ETH_P_IPV6);
    std::copy(packet, frame.data + frame.length, buffer_.begin() + kEthernetBytes);
    if (const uint32_t priority = port.priorities[frame.data[queue_offset_]]; priority != port.priority) {
      check(set_option(port.to_queue, SOL_SOCKET, SO_PRIORITY, priority), "cannot set a frame's priority");
      port.priority = priority;
    }
    send(port.to_queue.get(), buffer_.data(), buffer_.size(), MSG_DONTWAIT);
  }

  void restamp(const Port& port, const Sighting& frame) {
    if (frame.captured < frame.length || frame.length < kEthernetBytes) return;
    uint64_t ticket = 0;
    std::memcpy(&ticket, frame.data + kTicketOffset, sizeof ticket);
    const auto head = heads_.extract(ticket);
    if (head.empty()) return;
    buffer_ = head.mapped().bytes;
    buffer_.insert(buffer_.end(), frame.data + kEthernetBytes, frame.data + frame.length);
    send(port.to_switch.get(), buffer_.data(), frame.length + stamp_bytes_, MSG_DONTWAIT);
  }

  std::vector<Port> ports_;
  std::map<uint64_t, Head> heads_;  // by ticket
  std::vector<uint8_t> buffer_;
  uint64_t ticket_ = 0;
  size_t stamp_bytes_ = 0;
  size_t queue_offset_ = 0;
  Nanos keep_ = 0;
};

}  // namespace
}  // namespace p4qos::lab

int main() {
  return p4qos::lab::guarded([] {
    p4qos::lab::Relay().run();
    return 0;
  });
}
