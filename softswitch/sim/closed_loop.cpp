#include "sim/closed_loop.h"

#include <algorithm>
#include <numeric>

namespace p4qos::sim {

ClosedLoop::ClosedLoop(Open open, Framer framer, const std::vector<FlowPlan>& plans, Timing timing)
    : open_(std::move(open)),
      framer_(std::move(framer)),
      timing_(timing),
      random_(timing.seed),
      flows_(plans.size()),
      unstarted_(plans.size()) {
  for (std::size_t flow = 0; flow < plans.size(); ++flow) flows_[flow].plan = plans[flow];
  std::iota(unstarted_.begin(), unstarted_.end(), 0);
  std::sort(unstarted_.begin(), unstarted_.end(), [&](std::uint32_t a, std::uint32_t b) {
    return std::pair(plans[a].start_s, a) > std::pair(plans[b].start_s, b);
  });
  await_start();
}

void ClosedLoop::await_start() {
  if (!unstarted_.empty()) set_alarm(unstarted_.back(), flows_[unstarted_.back()].plan.start_s);
}

// Nearly every ACK puts a timer off. That sets no alarm: the old one finds nothing due, and sets the next.
void ClosedLoop::set_alarm(std::uint32_t flow, double time_s) {
  if (time_s >= std::min(flows_[flow].alarm_s, timing_.stop_s)) return;
  flows_[flow].later_alarm_s = std::exchange(flows_[flow].alarm_s, time_s);
  alarms.push_back({time_s, flow});
}

void ClosedLoop::wake(std::uint32_t index, double now_s) {
  Flow& flow = flows_[index];
  if (flow.alarm_s > now_s) return;
  flow.alarm_s = std::exchange(flow.later_alarm_s, kNeverS);
  if (!unstarted_.empty() && unstarted_.back() == index) {
    flow.connection = open_(flow.plan);
    unstarted_.pop_back();
    await_start();
  }
  if (!flow.connection) return;
  if (flow.connection->due_s() <= now_s) flow.connection->wake(now_s, outbox);
  set_alarm(index, flow.connection->due_s());
}

void ClosedLoop::receive(std::uint32_t index, Way way, const Message& message, bool congested, double now_s) {
  Flow& flow = flows_[index];
  if (!flow.connection || now_s >= timing_.stop_s) return;
  flow.connection->receive(way, message, congested, now_s, outbox);
  if (way == kForth) {
    FlowProgress& progress = flow.progress;
    progress.received_bytes = flow.connection->received_bytes();
    if (now_s < timing_.warmup_s) progress.cold_bytes = progress.received_bytes;
    const bool complete = flow.plan.transfer_bytes != 0 && progress.received_bytes == flow.plan.transfer_bytes;
    if (complete && progress.completion_s < 0) progress.completion_s = now_s - flow.plan.start_s;
  }
  set_alarm(index, flow.connection->due_s());
  if (flow.connection->closed()) flow.connection.reset();
}

double ClosedLoop::hold(std::uint32_t index, double landing_s) {
  Flow& flow = flows_[index];
  const double least_s = std::max(flow.plan.beyond_cables_s - timing_.jitter_s / 2, 0.0);
  return flow.held_s = std::max(flow.held_s, landing_s + least_s + timing_.jitter_s * random_.uniform());
}

std::vector<FlowProgress> ClosedLoop::progress() const {
  std::vector<FlowProgress> all;
  all.reserve(flows_.size());
  for (const Flow& flow : flows_) all.push_back(flow.progress);
  return all;
}

std::vector<FlowSample> ClosedLoop::sample(double now_s) const {
  std::vector<FlowSample> samples;
  for (std::size_t index = 0; index < flows_.size() && now_s < timing_.stop_s; ++index) {
    const Flow& flow = flows_[index];
    const SenderState state = flow.connection ? flow.connection->state() : SenderState{0, 0};
    if (state.window_packets > 0) samples.push_back({index, state, flow.progress.received_bytes});
  }
  return samples;
}

}  // namespace p4qos::sim
