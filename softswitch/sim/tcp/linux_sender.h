// What Linux's senders have in common: SACK, loss detection by time and tail probes (RFC 8985), proportional rate
// reduction (RFC 6937), and undoing what the timestamps show to have been needless (RFC 3522).
//
// A model adds how the window grows and how far it falls.
#pragma once

#include "sim/tcp/round_trip.h"
#include "sim/tcp/scoreboard.h"
#include "sim/tcp/sender.h"

namespace p4qos::sim::tcp {

class LinuxSender : public Sender {
 public:
  void establish(double rtt_s, unsigned syns_resent, double now_s) final;
  void acknowledge(const Message& ack, double now_s) final;
  void expire(double now_s) final;
  bool take(std::int64_t written, double now_s, Transmission& next) final;

  [[nodiscard]] double due_s() const final { return std::min({timer_s_, reorder_s_, paced_s_}); }
  [[nodiscard]] SenderState state() const final { return {static_cast<double>(window_), round_trip_.smoothed_s()}; }

 protected:
  enum class Signal : std::uint8_t { kMark, kLoss };
  static constexpr std::int64_t kNoGrowth = std::int64_t{1} << 60;

  // Outside slow start, the segments that must be delivered for the window to gain one.
  virtual std::int64_t segments_per_step(std::int64_t delivered, double now_s) = 0;
  // The window to fall to. It is asked once a round trip at most.
  virtual std::int64_t reduced_window(Signal signal) = 0;

  [[nodiscard]] virtual bool heeds_mark() const { return true; }
  // The least time from one segment to the next.
  [[nodiscard]] virtual double gap_s() const { return 0; }
  // Before the ACK has changed the window.
  virtual void on_ack(const Scoreboard::News& /*news*/, bool /*marked*/, double /*now_s*/) {}
  virtual void on_timeout() {}
  virtual void on_idle(double /*idle_s*/, double /*now_s*/) {}

  [[nodiscard]] std::int64_t window() const { return window_; }
  [[nodiscard]] bool in_slow_start() const { return window_ < threshold_; }
  [[nodiscard]] const Scoreboard& board() const { return board_; }
  [[nodiscard]] std::int64_t threshold() const { return threshold_; }
  [[nodiscard]] double rtt_s() const { return round_trip_.smoothed_s(); }
  [[nodiscard]] bool is_open() const { return phase_ == Phase::kOpen; }
  [[nodiscard]] bool is_window_used() const { return filled_; }
  void end_slow_start() { threshold_ = window_; }
  // For a model that works out its own window.
  void hold_window(std::int64_t window) { threshold_ = window_ = std::min(window, kMostWindow); }

 private:
  static constexpr std::int64_t kFirstWindow = 10;
  static constexpr std::int64_t kMostWindow = 1 << 22;

  enum class Phase : std::uint8_t {
    kOpen,
    kReducing,    // after a mark
    kRecovering,  // after a loss that ACKs have shown
    kTimedOut,
  };

  [[nodiscard]] bool reducing() const { return phase_ == Phase::kReducing || phase_ == Phase::kRecovering; }
  void settle_probe(const Message& ack);
  void leave_phase(const Message& ack, bool advanced);
  bool find_losses(double now_s);
  void remember(bool undoable);
  void begin_reduction(Signal signal);
  void pace_reduction(std::int64_t delivered, bool going_well);
  void grow(std::int64_t delivered, double now_s);
  void time_out(double now_s);
  void resume(double now_s);
  void note_use(bool filled);
  void set_timer(double now_s, bool restart);

  Scoreboard board_;
  RoundTrip round_trip_;
  std::int64_t round_end_ = 0;

  std::int64_t window_ = kFirstWindow;
  std::int64_t threshold_ = kMostWindow;
  std::int64_t credit_ = 0;  // delivered towards the next step
  Phase phase_ = Phase::kOpen;
  std::int64_t phase_end_ = 0;  // what had been sent when it began
  bool owes_cwr_ = false;
  bool timed_out_in_a_row_ = false;

  // Since the reduction began.
  std::int64_t former_window_ = 0;
  std::int64_t former_threshold_ = 0;  // 0 if it cannot be undone
  std::int64_t delivered_since_ = 0;
  std::int64_t sent_since_ = 0;
  double first_resent_s_ = kNeverS;

  // A window grows only while it is used (RFC 7661).
  std::int64_t use_end_ = 0;
  std::int64_t most_outstanding_ = 0;
  bool filled_ = false;
  double last_sent_s_ = 0;

  double timer_s_ = kNeverS;  // for a probe or a timeout
  double reorder_s_ = kNeverS;
  double next_send_s_ = 0;
  double paced_s_ = kNeverS;  // the same, while a segment waits for it
  bool timer_probes_ = false;
  bool must_probe_ = false;
  bool probe_resent_ = false;
  std::int64_t probe_end_ = 0;  // what had been sent with the probe; 0 if none is out
};

}  // namespace p4qos::sim::tcp
