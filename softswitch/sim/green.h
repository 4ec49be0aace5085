// A `green` flow: numbered UDP packets one way, and an acknowledgement of each back.
#pragma once

#include <algorithm>
#include <cmath>

#include "sim/connection.h"
#include "traffic/draws.h"
#include "traffic/green_sender.h"

namespace p4qos::sim {

class GreenConnection : public Connection {
 public:
  // The sizes are of the payload, and must outlive the connection.
  GreenConnection(const std::vector<traffic::Size>& sizes, bool ecn, std::uint64_t seed)
      : sizes_(sizes), ecn_(ecn), draws_(seed) {}

  void receive(Way way, const Message& message, bool congested, double now_s, Outbox& outbox) override {
    if (way == kBack) {
      sender_.acknowledge(message.number, exact(message.sent_s), (message.flags & kEce) != 0, exact(now_s));
      return wake(now_s, outbox);
    }
    received_bytes_ += message.payload_bytes;
    Outgoing& answer = outbox.emplace_back();
    answer.way = kBack;
    answer.message = message;
    answer.message.payload_bytes = traffic::kGreenNoteBytes;
    answer.message.flags = congested ? kEce : 0;
  }

  void wake(double now_s, Outbox& outbox) override {
    for (std::uint64_t number = 0; sender_.take(exact(now_s), number);) {
      Outgoing& packet = outbox.emplace_back();
      packet.ecn_capable = ecn_;
      packet.message.payload_bytes = std::max(draws_.size(sizes_), traffic::kGreenNoteBytes);
      packet.message.number = static_cast<std::int64_t>(number);
      packet.message.sent_s = now_s;
    }
  }

  [[nodiscard]] double due_s() const override { return traffic::seconds(sender_.due()); }
  [[nodiscard]] std::uint64_t received_bytes() const override { return received_bytes_; }

 private:
  // Rounded, so that the time that `due_s` gave is due when it comes.
  static traffic::Nanos exact(double time_s) { return std::llround(time_s * 1e9); }

  const std::vector<traffic::Size>& sizes_;
  bool ecn_;
  traffic::Draws draws_;
  traffic::GreenSender sender_;
  std::uint64_t received_bytes_ = 0;
};

}  // namespace p4qos::sim
