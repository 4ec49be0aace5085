// Every TCP flow of a run, on one thread.
//
//   tcp FROM TO SRC DST TOS ECN ALGORITHM MSS UNSENT_BYTES   settings for the flows that follow
//   greedy SPORT DPORT START STOP
//   transfer SPORT DPORT START STOP BYTES
//   bursts SPORT DPORT START STOP MEAN_BYTES MEAN_PAUSE SHAPE SEED   exponential; with a shape, Pareto pauses
//   sample SECONDS                                           how often to note each sender's state
//
// It reports, for each flow in turn, "tcp STARTED ERRNO BYTES COMPLETION_SECONDS", counted after
// the warm-up and with -1 for no completion; and "sample FLOW SECONDS WINDOW_SEGMENTS RTT_US BYTES".
#pragma once

#include <map>
#include <queue>
#include <string>
#include <tuple>
#include <vector>

#include "lab/connection.h"
#include "lab/plan.h"
#include "traffic/draws.h"

namespace p4qos::lab {

class TcpFlows {
 public:
  explicit TcpFlows(Run& run);

  bool understand(Statement& line);
  /// Returns at the end of the run.
  void serve();
  void report();

 private:
  enum class Pattern : uint8_t { kGreedy, kTransfer, kBursts };
  enum class Timer : uint8_t { kWarm, kSample, kStop, kStart, kBurst };
  enum class Ready : uint8_t { kListener, kSender, kReceiver };

  struct Flow {
    Pattern pattern = Pattern::kGreedy;
    size_t settings = 0;
    size_t listener = 0;
    Address local;
    Address remote;
    Nanos start = 0;
    double bytes = 0;
    double pause_s = 0;
    double pause_shape = 0;
    traffic::Draws draws;
    Connection connection;
    bool started = false;
    Nanos completion = -kSecond;
    uint64_t cold_bytes = 0;  // received in the warm-up
  };

  void add_flow(Statement& line, Pattern pattern);
  void watch(int fd, Ready kind, size_t index);
  void on_timer(Timer timer, size_t index);
  void start(size_t index);
  void accept(size_t listener);
  void receive(size_t index);
  void sample();

  using Due = std::tuple<Nanos, Timer, size_t>;

  Run& run_;
  Descriptor poller_;
  std::vector<TcpSettings> settings_;
  std::vector<Flow> flows_;
  std::vector<Descriptor> listeners_;
  std::map<std::string, size_t> listener_at_;
  std::map<std::pair<size_t, std::string>, size_t> connecting_;  // by listener and the sender's address
  std::priority_queue<Due, std::vector<Due>, std::greater<>> timers_;
  Nanos sample_interval_ = 0;
  std::ostringstream samples_;
};

}  // namespace p4qos::lab
