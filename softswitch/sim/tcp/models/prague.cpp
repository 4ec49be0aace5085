// TCP Prague (RFC 9331, section 4): DCTCP with a fractional window that is paced, and that grows on every unmarked
// segment. On a short round trip it comes to act as if that were 25 ms. Losses are Reno's.
#include <cmath>

#include "sim/tcp/linux_sender.h"

namespace p4qos::sim::tcp {
namespace {

constexpr double kGain = 1.0 / 16;
constexpr double kVirtualRttS = 0.025;
constexpr int kRoundsToIndependence = 500;  // after slow start
constexpr double kLeastWindow = 2;          // in each virtual round trip

class Prague : public LinuxSender {
  // `on_ack` grows the window, and answers marks.
  std::int64_t segments_per_step(std::int64_t /*delivered*/, double /*now_s*/) override { return kNoGrowth; }
  [[nodiscard]] bool heeds_mark() const override { return false; }
  std::int64_t reduced_window(Signal /*signal*/) override { return window() / 2; }

  [[nodiscard]] double gap_s() const override {
    if (in_slow_start()) return rtt_s() / static_cast<double>(2 * window());
    return rtt_s() / (is_open() ? exact_window() : static_cast<double>(std::max(window(), threshold())));
  }

  void on_ack(const Scoreboard::News& news, bool marked, double now_s) override {
    const auto delivered = static_cast<double>(news.delivered);
    follow_share(delivered, marked, now_s);
    if (!is_open() || (in_slow_start() && !marked)) {
      exact_ = 0;
      return;
    }
    const double speed = rtt_s() / std::max(rtt_s(), period_s());
    double next = exact_window();
    if (!marked) {
      next += is_window_used() ? delivered * speed * speed / next : 0;
    } else if (in_slow_start() || !has_cut_) {
      // Linux counts a round from each cut. The wait for the next mark then holds it at 2.45/p, and not 2/p.
      if (in_slow_start()) begin_round(now_s);
      next *= 1 - share_ / 2;
      has_cut_ = true;
    }
    exact_ = std::max(next, kLeastWindow * speed);
    whole_ = static_cast<std::int64_t>(std::max(std::ceil(exact_), kLeastWindow));  // pacing keeps to the fraction
    hold_window(whole_);
  }

  void follow_share(double delivered, bool marked, double now_s) {
    delivered_ += delivered;
    if (marked) marked_ += delivered;
    if (board().acked() <= round_end_ || delivered_ == 0 || now_s - round_s_ < period_s()) return;
    share_ += kGain * (marked_ / delivered_ - share_);
    if (!in_slow_start()) rounds_ = std::min(rounds_ + 1, kRoundsToIndependence);
    begin_round(now_s);
  }

  void begin_round(double now_s) {
    delivered_ = marked_ = 0;
    round_end_ = board().sent();
    round_s_ = now_s;
    has_cut_ = false;
  }

  // The least length of a round, which has one update of the share, and one cut at most.
  [[nodiscard]] double period_s() const { return rounds_ == kRoundsToIndependence ? kVirtualRttS : 0; }

  // Slow start, a loss and a pause set the whole window, and that then counts.
  [[nodiscard]] double exact_window() const {
    return exact_ > 0 && window() == whole_ ? exact_ : static_cast<double>(window());
  }

  double exact_ = 0;
  std::int64_t whole_ = 0;  // the window that stands for it
  double share_ = 1;        // DCTCP's alpha
  double delivered_ = 0;
  double marked_ = 0;
  std::int64_t round_end_ = 0;
  double round_s_ = 0;
  int rounds_ = 0;
  bool has_cut_ = false;
};

}  // namespace

std::unique_ptr<Sender> make_prague(Jitter /*jitter*/) { return std::make_unique<Prague>(); }

}  // namespace p4qos::sim::tcp
