// The flows of one `tcp`, `web` or `green` source. A flow has a connection only from its start until it has closed.
#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "sim/connection.h"
#include "sim/framer.h"

namespace p4qos::sim {

// FLOW in _packets/closed_loop.py has the same layout.
struct FlowPlan {
  double start_s;
  double beyond_cables_s;        // the part of its round trip that the cables do not make
  std::uint64_t transfer_bytes;  // 0 if it has no end
  std::uint64_t seed;
  std::uint16_t sport;
  std::uint16_t dport;
};

// _targets/sim/closed_loop.py gives numpy the same two layouts.
struct FlowProgress {
  std::uint64_t cold_bytes = 0;  // received in the warm-up
  std::uint64_t received_bytes = 0;
  double completion_s = -1;
};
struct FlowSample {
  std::uint64_t flow;
  SenderState state;
  std::uint64_t received_bytes;
};

class ClosedLoop {
 public:
  using Open = std::function<std::unique_ptr<Connection>(const FlowPlan&)>;
  struct Timing {
    double warmup_s;
    double stop_s;
    // The delays of a flow's ACKs spread over this much. Without it, flows lock into phase with a drop-tail queue, and
    // some take all the losses (Floyd and Jacobson, 1992).
    double jitter_s;
    std::uint64_t seed;
  };
  struct Alarm {
    double time_s;
    std::uint32_t flow;
  };

  ClosedLoop(Open open, Framer framer, const std::vector<FlowPlan>& plans, Timing timing);

  // These two leave packets of that flow in `outbox`, and in `alarms` when `wake` is to be called.
  void wake(std::uint32_t flow, double now_s);
  void receive(std::uint32_t flow, Way way, const Message& message, bool congested, double now_s);
  // When an ACK that reaches the sending host at `landing_s` is to be received. A flow's ACKs stay in order.
  double hold(std::uint32_t flow, double landing_s);

  std::uint32_t write(std::uint32_t flow, const Outgoing& packet, Bytes& frame) const {
    return framer_.write(packet, flows_[flow].plan.sport, flows_[flow].plan.dport, frame);
  }

  [[nodiscard]] std::size_t size() const { return flows_.size(); }
  [[nodiscard]] std::vector<FlowProgress> progress() const;
  // Of the flows that have a window now.
  [[nodiscard]] std::vector<FlowSample> sample(double now_s) const;

  Outbox outbox;
  std::vector<Alarm> alarms;

 private:
  struct Flow {
    FlowPlan plan;
    std::unique_ptr<Connection> connection;
    double alarm_s = kNeverS;  // the two earliest that are set; any other is stale
    double later_alarm_s = kNeverS;
    double held_s = 0;
    FlowProgress progress;
  };

  void set_alarm(std::uint32_t flow, double time_s);
  void await_start();

  Open open_;
  Framer framer_;
  Timing timing_;
  traffic::Random random_;
  std::vector<Flow> flows_;
  std::vector<std::uint32_t> unstarted_;  // the next is the last
};

}  // namespace p4qos::sim
