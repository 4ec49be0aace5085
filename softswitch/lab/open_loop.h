// Sources that send on a timetable whatever becomes of their packets, and the sinks that count them.
//
//   udp SOURCE FROM TO HEAD SPEC...   frames that start with HEAD, timed as traffic/arrivals.h reads SPEC
//   flow SPORT DPORT STEP REPORTED    the next flow of the last source; STEP is added to its address
//   replay SOURCE FROM PATH           frames from a file
//   shortfall FRACTION                give up once a source has left out so much of all that it will have to send
//
// It reports "source SOURCE DUE_BYTES SENT_BYTES", "sinks DROPPED", "pace FRACTION" (of the timetable's, if it gave
// up), and for each flow in turn "udp SENT RECEIVED PAYLOAD_BYTES DELAY_SUM_SECONDS", counted after the warm-up.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "lab/host.h"
#include "lab/plan.h"
#include "lab/tap.h"
#include "lab/timetable.h"

namespace p4qos::lab {

class OpenLoop {
 public:
  explicit OpenLoop(Run& run) : run_(run) {}

  bool understand(Statement& line);
  /// Returns when every source has stopped, or sets `abandoned` if this machine is plainly too slow for them.
  void send();
  /// Counts what has reached the hosts. Another thread may be in `send`.
  void receive();
  void report();

 private:
  struct Source {
    size_t number = 0;
    Descriptor outlet;
    std::unique_ptr<Timetable> timetable;
    Nanos first_due = 0;
    uint64_t due_bytes = 0;
    uint64_t sent_bytes = 0;
  };

  Source& add_source(Statement& line);
  [[nodiscard]] bool is_beyond_saving(const Source& source) const;
  void mute(uint16_t port);
  void count(const Sighting& frame);

  Run& run_;
  std::vector<Source> sources_;
  std::vector<UdpFlow> flows_;
  std::map<size_t, Tap> sinks_;                              // by host
  std::map<std::pair<size_t, uint16_t>, Descriptor> mutes_;  // by host and port
  double pace_ = 1;
  double most_shortfall_ = 1;
  size_t receiver_ = 0;  // of the last source
};

}  // namespace p4qos::lab
