// A TCP flow: its handshake, what its application writes, and a model's sender and receiver.
#pragma once

#include "sim/tcp/receiver.h"
#include "sim/tcp/sender.h"
#include "traffic/draws.h"

namespace p4qos::sim::tcp {

// What the connections of one source have in common.
struct Settings {
  const Model* model = nullptr;
  bool ecn = false;
  std::uint32_t segment_bytes = 0;  // of payload
  double burst_bytes = 0;           // the mean; 0 for a flow that sends once
  double pause_s = 0;
  double pause_shape = 0;
  double jitter_s = 0;
};

class TcpConnection : public Connection {
 public:
  // Without `transfer_bytes` or bursts it is greedy. The settings must outlive the connection.
  TcpConnection(const Settings& settings, std::uint64_t transfer_bytes, std::uint64_t seed);

  void receive(Way way, const Message& message, bool congested, double now_s, Outbox& outbox) override;
  void wake(double now_s, Outbox& outbox) override;
  [[nodiscard]] double due_s() const override;

  [[nodiscard]] std::uint64_t received_bytes() const override { return offset(receiver_.expected()); }
  [[nodiscard]] bool closed() const override { return fins_answered_ == 2; }
  [[nodiscard]] SenderState state() const override;

 private:
  enum class Stage : std::uint8_t { kOpening, kOpen, kClosing };

  [[nodiscard]] const Manners& manners() const { return settings_.model->manners; }
  [[nodiscard]] std::uint64_t offset(std::int64_t number) const;
  void write(std::uint64_t bytes);
  void send_syn(double now_s, Outbox& outbox);
  void on_syn(Way way, const Message& message, double now_s, Outbox& outbox);
  void on_segment(const Message& segment, bool congested, double now_s, Outbox& outbox);
  void send_segments(double now_s, Outbox& outbox);
  void send_ack(double now_s, Outbox& outbox);
  Outgoing& send(Way way, std::uint8_t flags, double now_s, Outbox& outbox);

  const Settings& settings_;
  std::unique_ptr<Sender> sender_;
  Receiver receiver_;
  traffic::Draws draws_;
  Stage stage_ = Stage::kOpening;
  std::uint8_t syns_ = 0;
  std::uint8_t fins_answered_ = 0;
  double syn_s_ = 0;  // when the next is due
  double burst_s_ = kNeverS;
  double stamp_s_ = 0;  // the receiver's latest, for the sender to echo
  std::int64_t sent_ = 0;

  // The latest write, in segments and in bytes. Only its last segment can be short.
  Range written_{0, 0};
  std::uint64_t first_byte_ = 0;
  std::uint64_t end_byte_ = 0;
};

}  // namespace p4qos::sim::tcp
