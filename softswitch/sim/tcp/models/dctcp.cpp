// DCTCP (RFC 8257): marks cut the window by half of their recent share. Growth and losses are Reno's.
#include "sim/tcp/linux_sender.h"

namespace p4qos::sim::tcp {
namespace {

constexpr double kGain = 1.0 / 16;

class Dctcp : public LinuxSender {
  std::int64_t segments_per_step(std::int64_t /*delivered*/, double /*now_s*/) override { return window(); }

  // As in Linux, it is rounded down to whole segments.
  [[nodiscard]] std::int64_t cut() const {
    return static_cast<std::int64_t>(static_cast<double>(window()) * share_ / 2);
  }

  std::int64_t reduced_window(Signal signal) override {
    return signal == Signal::kLoss ? window() / 2 : window() - cut();
  }

  // Linux stops growing for a round trip even if it cuts nothing. Evenly spread marks would hold it at 0.5/p, not 2/p.
  [[nodiscard]] bool heeds_mark() const override { return cut() > 0; }

  void on_ack(const Scoreboard::News& news, bool marked, double /*now_s*/) override {
    delivered_ += static_cast<double>(news.delivered);
    if (marked) marked_ += static_cast<double>(news.delivered);
    if (board().acked() < round_end_ || delivered_ == 0) return;
    share_ += kGain * (marked_ / delivered_ - share_);
    delivered_ = marked_ = 0;
    round_end_ = board().sent();
  }

  double share_ = 1;  // the RFC's alpha
  double delivered_ = 0;
  double marked_ = 0;
  std::int64_t round_end_ = 0;
};

}  // namespace

std::unique_ptr<Sender> make_dctcp(Jitter /*jitter*/) { return std::make_unique<Dctcp>(); }

}  // namespace p4qos::sim::tcp
