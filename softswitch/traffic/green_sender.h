// The rate-based source of Hurley et al., "The Asymmetric Best-Effort Service" (1999). It is given the time.
//
// A round trip without loss adds one packet per round trip to its rate, and a loss halves it. After that, only packets
// later than the latest acknowledged one count. It never sends a packet again.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <deque>

#include "traffic/nanos.h"

namespace p4qos::traffic {

/// What a packet says to its receiver, and the whole payload of an acknowledgement.
constexpr uint32_t kGreenNoteBytes = 16;

class GreenSender {
 public:
  /// When `take` may next have something to do.
  [[nodiscard]] Nanos due() const { return std::min(next_send(), expiry()); }

  /// Whether a packet is to go out now. If so, it is `number`.
  bool take(Nanos time, uint64_t& number) {
    while (expiry() <= time) {
      lose(oldest(), time);
      watched_.pop_front();
      forget_acknowledged();
    }
    if (next_send() > time) return false;
    last_send_ = std::max(next_send(), time - kMostCatchUp);
    watched_.push_back({time, false});
    number = next_number_++;
    return true;
  }

  void acknowledge(uint64_t number, Nanos sent, bool congested, Nanos time) {
    if (number >= next_number_) return;
    measure(time - sent, time);
    const uint64_t gaps_below = std::min(number, latest_acknowledged_);  // two later ones have been acknowledged
    latest_acknowledged_ = std::max(number, latest_acknowledged_);
    if (congested) lose(number, time);
    if (number >= oldest()) watched_[number - oldest()].acknowledged = true;
    for (; oldest() < gaps_below; watched_.pop_front()) {
      if (!watched_.front().acknowledged) lose(oldest(), time);
    }
    forget_acknowledged();
    if (time - changed_ >= round()) {
      rate_pps_ += 1 / seconds(round());
      changed_ = std::max(changed_ + round(), time - round());
    }
  }

 private:
  static constexpr double kLeastRatePps = 1;
  /// Acknowledgements do not hold a rate back as they do a window, so on a shorter path it would flood.
  static constexpr Nanos kShortestRound = 10 * kMillisecond;
  static constexpr Nanos kLeastMargin = 200 * kMillisecond;  // of the timer over the round trip, as in Linux
  static constexpr Nanos kMostCatchUp = 5 * kMillisecond;

  struct Watched {
    Nanos sent;
    bool acknowledged;
  };

  [[nodiscard]] uint64_t oldest() const { return next_number_ - watched_.size(); }
  [[nodiscard]] Nanos round() const { return std::max(rtt_, kShortestRound); }
  [[nodiscard]] Nanos next_send() const { return last_send_ + nanos(1 / rate_pps_); }
  [[nodiscard]] Nanos expiry() const {
    if (watched_.empty()) return kNever;
    return watched_.front().sent + (rtt_ == 0 ? kSecond : rtt_ + std::max(4 * deviation_, kLeastMargin));
  }

  void forget_acknowledged() {
    while (!watched_.empty() && watched_.front().acknowledged) watched_.pop_front();
  }

  /// RFC 6298.
  void measure(Nanos sample, Nanos time) {
    if (rtt_ == 0) {
      rtt_ = std::max<Nanos>(sample, 1);
      deviation_ = sample / 2;
      rate_pps_ = std::max(1 / seconds(round()), kLeastRatePps);
      changed_ = time;
      return;
    }
    deviation_ += (std::abs(sample - rtt_) - deviation_) / 4;
    rtt_ += (sample - rtt_) / 8;
  }

  void lose(uint64_t number, Nanos time) {
    if (number < first_counted_) return;
    rate_pps_ = std::max(rate_pps_ / 2, kLeastRatePps);
    first_counted_ = latest_acknowledged_ + 1;
    changed_ = time;
  }

  std::deque<Watched> watched_;  // the newest is the last one sent
  uint64_t next_number_ = 0;
  uint64_t latest_acknowledged_ = 0;
  uint64_t first_counted_ = 0;
  double rate_pps_ = kLeastRatePps;
  Nanos last_send_ = -kSecond;
  Nanos changed_ = 0;
  Nanos rtt_ = 0;  // until the first acknowledgement
  Nanos deviation_ = 0;
};

}  // namespace p4qos::traffic
