// What the traffic generator's sources share: the hosts that they run on, and the run's timing.
#pragma once

#include <fcntl.h>
#include <sched.h>

#include <atomic>
#include <string>
#include <vector>

#include "lab/system.h"

namespace p4qos::lab {

class Host {
 public:
  Host(const std::string& network, int device)
      : network_(check(open(network.c_str(), O_RDONLY | O_CLOEXEC), network.c_str())), device_(device) {}

  /// Sockets that this thread opens from now on belong to the host.
  void enter() const { check(setns(network_.get(), CLONE_NEWNET), "cannot enter a host's namespace"); }
  [[nodiscard]] int device() const { return device_; }

 private:
  Descriptor network_;
  int device_;
};

struct Run {
  std::vector<Host> hosts;
  Nanos start = 0;   // on the monotonic clock; the two below count from it
  Nanos warmup = 0;  // flows are measured after this
  Nanos duration = 0;
  std::atomic<bool> abandoned = false;

  [[nodiscard]] Nanos elapsed() const { return now() - start; }
};

}  // namespace p4qos::lab
