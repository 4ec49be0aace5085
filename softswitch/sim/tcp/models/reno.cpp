// Reno (RFC 5681), as Linux runs it: one segment more each round trip, and half after a loss or a mark.
#include "sim/tcp/linux_sender.h"

namespace p4qos::sim::tcp {
namespace {

class Reno : public LinuxSender {
  std::int64_t segments_per_step(std::int64_t /*delivered*/, double /*now_s*/) override { return window(); }
  std::int64_t reduced_window(Signal /*signal*/) override { return window() / 2; }
};

}  // namespace

std::unique_ptr<Sender> make_reno(Jitter /*jitter*/) { return std::make_unique<Reno>(); }

}  // namespace p4qos::sim::tcp
