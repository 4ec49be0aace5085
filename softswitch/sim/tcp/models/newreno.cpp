// NewReno (RFC 6582) as ns-2.35 has it by default, but with no limit on the window.
//
// It has no SACK, repairs one loss a round trip, and goes back to the first hole when its timer expires. ECN can halve
// the window to less than a segment; then nothing is sent until the timer expires. What the window lets out waits a
// random time first, as with ns-2's `overhead_`.
#include <algorithm>
#include <cmath>
#include <utility>

#include "sim/tcp/sender.h"
#include "traffic/arrivals.h"

namespace p4qos::sim::tcp {
namespace {

constexpr int kDuplicatesForLoss = 3;
constexpr double kTickS = 0.01;
constexpr double kLeastTimeoutS = 0.2;
constexpr double kMostTimeoutS = 60;
constexpr double kLeastDeviationS = 0.75 * kTickS;  // where ns-2's, an integer, stops decaying

class NewReno : public Sender {
 public:
  explicit NewReno(Jitter jitter) : most_wait_s_(jitter.most_s), random_(jitter.seed) {}

  void establish(double rtt_s, unsigned syns_resent, double now_s) override {
    window_ = syns_resent == 0 ? 2 : 1;
    measure(now_s - rtt_s, now_s);
  }

  void acknowledge(const Message& ack, double now_s) override {
    const bool echo = (ack.flags & kEce) != 0;
    if (echo && (ack.number > recover_ || cause_ == Cause::kTimeout)) on_mark(now_s);
    if (ack.number == acked_ && acked_ < sent_) on_duplicate(now_s);
    if (ack.number <= acked_) return;

    const auto covered = static_cast<double>(ack.number - std::exchange(acked_, ack.number));
    next_ = std::max(next_, acked_);
    const bool timed = timed_ >= 0 && acked_ > timed_;
    if (timed) timed_ = -1;
    if (timed && !(echo && marked_at_one_)) backoff_ = 1;
    if (acked_ < recover_ && cause_ == Cause::kDuplicates) return on_partial(covered, now_s);

    if (timed) measure(timed_since_s_, now_s);
    if (cause_ == Cause::kDuplicates) cause_ = Cause::kNone;
    duplicates_ = 0;
    inflation_ = 0;
    had_partial_ = false;
    if (!echo) {
      window_ += window_ < threshold_ ? 1 : 1 / window_;
      marked_at_one_ = false;
    }
    restart_timer(now_s);
  }

  void expire(double now_s) override {
    if (release_s_ <= now_s) return;
    const bool idle = acked_ == sent_;
    inflation_ = 0;
    duplicates_ = 0;
    if (!idle && cause_ != Cause::kMark) threshold_ = std::max(std::floor(window_ / 2), 2.0);
    window_ = 1;
    if (!idle) back_off();
    cause_ = Cause::kTimeout;
    reduced_ = true;
    recover_ = sent_;
    next_ = acked_;
    timed_ = -1;
    timeout_s_ = kNeverS;
    if (!idle) restart_timer(now_s);
  }

  bool take(std::int64_t written, double now_s, Transmission& next) override {
    if (std::exchange(must_repair_, false)) {
      next = {acked_, true, false};
      return true;
    }
    if (!is_released(written, now_s)) return false;
    if (acked_ == sent_) restart_timer(now_s);
    next = {next_, next_ < sent_, next_ == sent_ && std::exchange(reduced_, false)};
    if (!next.resent && timed_ < 0) {
      timed_ = next_;
      timed_since_s_ = now_s;
    }
    sent_ = std::max(sent_, ++next_);
    return true;
  }

  [[nodiscard]] double due_s() const override { return std::min(timeout_s_, release_s_); }
  [[nodiscard]] SenderState state() const override { return {window_, rtt_s_}; }

 private:
  enum class Cause : std::uint8_t { kNone, kDuplicates, kMark, kTimeout };  // of the latest reduction

  void halve() {
    window_ = (window_ + inflation_) / 2;
    threshold_ = std::max(std::floor(window_), 2.0);
    recover_ = sent_;
    reduced_ = true;
  }

  // A window of one cannot shrink, so the timer grows in its place (RFC 3168, 6.1.2).
  void on_mark(double now_s) {
    if (window_ <= 1 && marked_at_one_) back_off();
    marked_at_one_ = window_ <= 1;
    cause_ = Cause::kMark;
    halve();
    if (timeout_s_ == kNeverS) restart_timer(now_s);  // a late echo in a pause must not close the window for good
  }

  // Whether the next segment may go.
  bool is_released(std::int64_t written, double now_s) {
    const double room = next_ < written ? std::floor(window_) - static_cast<double>(next_ - acked_) : -kNeverS;
    if (std::exchange(may_exceed_, false)) return room + duplicates_ > 0;
    if (room + inflation_ <= 0) {
      if (release_s_ <= now_s) release_s_ = kNeverS;
      return false;
    }
    if (release_s_ == kNeverS) release_s_ = now_s + most_wait_s_ * random_.uniform();
    return release_s_ <= now_s;
  }

  void on_duplicate(double now_s) {
    may_exceed_ = ++duplicates_ < kDuplicatesForLoss;  // the first two each let one segment out (RFC 3042)
    if (duplicates_ > kDuplicatesForLoss && cause_ == Cause::kDuplicates) ++inflation_;
    if (duplicates_ != kDuplicatesForLoss) return;
    if (acked_ > recover_) {
      halve();
    } else if (cause_ != Cause::kMark) {
      return;  // they come of segments that were sent twice
    }
    cause_ = Cause::kDuplicates;
    inflation_ = kDuplicatesForLoss;
    must_repair_ = true;
    timed_ = -1;
    restart_timer(now_s);
  }

  // Only the first restarts the timer, so that many losses in a window end in a timeout.
  void on_partial(double covered, double now_s) {
    if (!std::exchange(had_partial_, true)) restart_timer(now_s);
    window_ = std::max(window_ - std::max(covered - inflation_, 0.0), 1.0);
    inflation_ = std::max(inflation_ - covered, 0.0) + 1;
    must_repair_ = true;
  }

  // RFC 6298, on a coarse clock.
  void measure(double sent_s, double now_s) {
    const double sample_s = std::max(std::floor(now_s / kTickS) - std::floor(sent_s / kTickS), 1.0) * kTickS;
    if (rtt_s_ == 0) {
      rtt_s_ = sample_s;
      deviation_s_ = sample_s / 2;
      return;
    }
    deviation_s_ = std::max(deviation_s_ + (std::abs(sample_s - rtt_s_) - deviation_s_) / 4, kLeastDeviationS);
    rtt_s_ += (sample_s - rtt_s_) / 8;
  }

  void back_off() { backoff_ = std::min(2 * backoff_, kMostTimeoutS / kLeastTimeoutS); }

  void restart_timer(double now_s) {
    timeout_s_ = now_s + std::min(std::max(rtt_s_ + 4 * deviation_s_, kLeastTimeoutS) * backoff_, kMostTimeoutS);
  }

  double window_ = 1;
  double threshold_ = kNeverS;
  double inflation_ = 0;  // segments known to have left the network during a repair
  int duplicates_ = 0;
  Cause cause_ = Cause::kNone;
  bool must_repair_ = false;
  bool may_exceed_ = false;
  bool had_partial_ = false;
  bool reduced_ = false;
  bool marked_at_one_ = false;

  std::int64_t acked_ = 0;
  std::int64_t next_ = 0;
  std::int64_t sent_ = 0;
  std::int64_t recover_ = -1;  // `sent_` at the latest reduction

  std::int64_t timed_ = -1;  // one segment at a time
  double timed_since_s_ = 0;
  double rtt_s_ = 0;
  double deviation_s_ = 0;
  double backoff_ = 1;
  double timeout_s_ = kNeverS;

  double most_wait_s_;
  traffic::Random random_;
  double release_s_ = kNeverS;
};

}  // namespace

std::unique_ptr<Sender> make_newreno(Jitter jitter) { return std::make_unique<NewReno>(jitter); }

}  // namespace p4qos::sim::tcp
