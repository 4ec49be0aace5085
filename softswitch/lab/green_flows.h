// Every `green` flow of a run, on one thread: numbered UDP packets one way, and an acknowledgement of each back.
//
//   green FROM TO SRC DST TOS SPORT DPORT START STOP SEED PAYLOAD_BYTES SHARE...   one flow; a pair for each size
//
// It reports, for each flow in turn, "green STARTED ERRNO BYTES", counted after the warm-up.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "lab/connection.h"
#include "lab/plan.h"
#include "traffic/draws.h"
#include "traffic/green_sender.h"

namespace p4qos::lab {

class GreenFlows {
 public:
  explicit GreenFlows(Run& run);

  bool understand(Statement& line);
  /// Returns at the end of the run, or at once if there is no flow.
  void serve();
  void report();

 private:
  struct Flow {
    traffic::GreenSender sender;
    Descriptor socket;
    std::vector<traffic::Size> sizes;
    traffic::Draws draws;
    Nanos stop = 0;
    Nanos timer = 0;
    bool started = false;
    int error = 0;
    uint64_t received_bytes = 0;
  };

  void watch(int fd, bool is_sink, size_t index);
  void send(size_t index);
  void answer(int sink);
  void read_acknowledgements(size_t index);

  Run& run_;
  Descriptor poller_;
  std::vector<Flow> flows_;
  std::map<std::string, Descriptor> sinks_;    // by address
  std::set<std::pair<Nanos, size_t>> timers_;  // one for each flow that has not stopped
};

}  // namespace p4qos::lab
