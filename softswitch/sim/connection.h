// Both ends of one flow that reacts to the network. They are given the time, and know each other only by packets.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <vector>

namespace p4qos::sim {

constexpr double kNeverS = std::numeric_limits<double>::infinity();

enum Way : std::uint8_t { kForth, kBack };

// TCP's own bits.
enum Flag : std::uint8_t { kFin = 0x01, kSyn = 0x02, kAck = 0x10, kEce = 0x40, kCwr = 0x80 };

// Segments from `first` up to, but not including, `end`.
struct Range {
  std::int64_t first;
  std::int64_t end;
};

// What a packet tells the other end. Its headers say the same in bytes and milliseconds, for the switches.
struct Message {
  std::int64_t number = 0;  // of the segment; on the way back, of the next one that is expected
  double sent_s = 0;
  double echo_s = 0;
  std::array<Range, 3> sacks{};
  std::uint32_t payload_bytes = 0;
  std::uint8_t sack_count = 0;
  std::uint8_t flags = 0;
  bool duplicate = false;  // it answers a segment that had come before (RFC 2883)
};

struct Outgoing {
  Way way = kForth;
  bool ecn_capable = false;
  bool scalable = false;  // if so, by ECT(1)
  std::uint32_t sequence = 0;
  std::uint32_t acknowledged = 0;
  Message message;
};

using Outbox = std::vector<Outgoing>;

struct SenderState {
  double window_packets;
  double rtt_s;
};

class Connection {
 public:
  virtual ~Connection() = default;

  // `congested` is CE, as a frame on the way forth has it on arrival.
  virtual void receive(Way way, const Message& message, bool congested, double now_s, Outbox& outbox) = 0;
  // Does what is due. The first call starts the flow.
  virtual void wake(double now_s, Outbox& outbox) = 0;
  [[nodiscard]] virtual double due_s() const = 0;

  // Payload that the receiver has passed on.
  [[nodiscard]] virtual std::uint64_t received_bytes() const = 0;
  // Nothing more will be sent.
  [[nodiscard]] virtual bool closed() const { return false; }
  // A window of 0 if there is no sender with one.
  [[nodiscard]] virtual SenderState state() const { return {0, 0}; }
};

}  // namespace p4qos::sim
