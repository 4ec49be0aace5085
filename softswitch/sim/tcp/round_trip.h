// The retransmission timeout of RFC 6298, with Linux's departures from it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace p4qos::sim::tcp {

class RoundTrip {
 public:
  static constexpr double kLeastMarginS = 0.2;  // of the timeout over the round trip

  // `new_round` is true once a round trip.
  void measure(double sample_s, bool new_round) {
    backoff_ = 1;
    if (smoothed_s_ == 0) {
      smoothed_s_ = sample_s;
      spread_s_ = 2 * sample_s;
      margin_s_ = widest_s_ = std::max(spread_s_, kLeastMarginS);
      return;
    }
    const double error_s = sample_s - smoothed_s_;
    const double step_s = std::abs(error_s) - spread_s_ / 4;
    smoothed_s_ += error_s / 8;
    spread_s_ += error_s < 0 && step_s > 0 ? step_s / 8 : step_s;  // a falling round trip is little cause for care
    // With a sample for each ACK the deviation forgets too fast, so the margin falls only once a round.
    widest_s_ = std::max(widest_s_, spread_s_);
    margin_s_ = std::max(margin_s_, widest_s_);
    if (new_round) {
      margin_s_ -= (margin_s_ - widest_s_) / 4;
      widest_s_ = kLeastMarginS;
    }
  }

  void back_off() { backoff_ = std::min(2 * backoff_, kMostTimeoutS / kLeastMarginS); }

  [[nodiscard]] double smoothed_s() const { return smoothed_s_; }
  [[nodiscard]] double timeout_s() const { return std::min((smoothed_s_ + margin_s_) * backoff_, kMostTimeoutS); }

 private:
  static constexpr double kMostTimeoutS = 120;

  double smoothed_s_ = 0;
  double spread_s_ = 0;  // four times the mean deviation
  double widest_s_ = 0;  // in this round
  double margin_s_ = 0;
  double backoff_ = 1;
};

}  // namespace p4qos::sim::tcp
