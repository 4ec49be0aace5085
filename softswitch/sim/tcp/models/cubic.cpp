// CUBIC (RFC 9438) with fast convergence, and HyStart (Ha and Rhee, 2011), with the constants of Linux.
#include <cmath>

#include "sim/tcp/linux_sender.h"

namespace p4qos::sim::tcp {
namespace {

constexpr double kBeta = 717.0 / 1024;
constexpr double kScale = 0.4;                               // the RFC's C, in segments per second cubed
constexpr double kRenoGain = 3 * (1 - kBeta) / (1 + kBeta);  // segments a round trip that match Reno's mean rate

// Ends slow start when a round's ACKs come closely spaced for half a round trip, or the round trip has risen.
class HyStart {
 public:
  static constexpr std::int64_t kLeastWindow = 16;

  bool is_full(const Scoreboard& board, double rtt_s, double least_rtt_s, double now_s) {
    if (board.acked() > round_end_) {
      round_end_ = board.sent();
      round_s_ = train_s_ = now_s;
      round_rtt_s_ = kNeverS;
      samples_ = 0;
    }
    if (now_s - train_s_ <= kMostGapS) train_s_ = now_s;
    round_rtt_s_ = std::min(round_rtt_s_, rtt_s);
    const bool risen =
        ++samples_ > kLeastSamples && round_rtt_s_ > least_rtt_s + std::clamp(least_rtt_s / 8, 4e-3, 16e-3);
    return risen || train_s_ - round_s_ > (least_rtt_s + kAckDelayS) / 2;
  }

 private:
  static constexpr double kMostGapS = 2e-3;
  static constexpr double kAckDelayS = 1e-3;
  static constexpr int kLeastSamples = 8;

  std::int64_t round_end_ = 0;
  double round_s_ = 0;
  double train_s_ = 0;  // the last ACK of the unbroken train
  double round_rtt_s_ = kNeverS;
  int samples_ = 0;
};

class Cubic : public LinuxSender {
  std::int64_t segments_per_step(std::int64_t delivered, double now_s) override {
    const auto now = static_cast<double>(window());
    if (epoch_s_ == kNeverS) {
      epoch_s_ = now_s;
      reno_ = now;
      plateau_ = std::max(peak_, now);
      plateau_after_s_ = std::cbrt((plateau_ - now) / kScale);
    }
    reno_ += kRenoGain * static_cast<double>(delivered) / now;
    const double beyond_s = now_s - epoch_s_ + least_rtt_s_ - plateau_after_s_;
    // Linux rounds towards the plateau, so that a window short of it seems to have got there. Under steady losses it
    // can then stay a fifth above the response function.
    const double target = std::floor(plateau_ + kScale * beyond_s * beyond_s * beyond_s);
    double gain = std::max({target - now, std::floor(reno_) - now, 0.01});  // in the next round trip
    if (peak_ == 0) gain = std::max(gain, now / 20);                        // the path's limit is still unknown
    return std::max<std::int64_t>(static_cast<std::int64_t>(now / gain), 2);
  }

  std::int64_t reduced_window(Signal /*signal*/) override {
    const auto now = static_cast<double>(window());
    peak_ = now < peak_ ? std::floor(now * (1 + kBeta) / 2) : now;
    epoch_s_ = kNeverS;
    return static_cast<std::int64_t>(now * kBeta);
  }

  void on_ack(const Scoreboard::News& news, bool /*marked*/, double now_s) override {
    const double rtt_s = news.latest_rtt_s;
    if (rtt_s < 0) return;
    if (least_rtt_s_ == 0 || rtt_s < least_rtt_s_) least_rtt_s_ = rtt_s;
    if (started_ || !in_slow_start() || window() < HyStart::kLeastWindow) return;
    started_ = hystart_.is_full(board(), rtt_s, least_rtt_s_, now_s);
    if (started_) end_slow_start();
  }

  void on_timeout() override {
    peak_ = least_rtt_s_ = 0;
    epoch_s_ = kNeverS;
    started_ = false;
    hystart_ = {};
  }

  // The curve stands still while the flow does.
  void on_idle(double idle_s, double now_s) override {
    if (epoch_s_ != kNeverS) epoch_s_ = std::min(epoch_s_ + idle_s, now_s);
  }

  double peak_ = 0;  // the RFC's W_max
  double epoch_s_ = kNeverS;
  double plateau_ = 0;
  double plateau_after_s_ = 0;  // the RFC's K
  double reno_ = 0;
  double least_rtt_s_ = 0;
  HyStart hystart_;
  bool started_ = false;
};

}  // namespace

std::unique_ptr<Sender> make_cubic(Jitter /*jitter*/) { return std::make_unique<Cubic>(); }

}  // namespace p4qos::sim::tcp
