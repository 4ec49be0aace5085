// The part of the network that joins closed-loop flows to their hosts' cables.
#include <stdexcept>

#include "sim/network.h"

namespace p4qos::sim {

const ClosedLoop& Network::closed_loop(Index source) const {
  if (!senders_.at(source).closed_loop) throw std::invalid_argument("that source is open-loop");
  return *senders_[source].closed_loop;
}

void Network::end_wait() {
  const auto [time_s, wait] = waits_.pop();
  now_s_ = time_s;
  if (wait.source == kNone) return receive(wait.index);
  senders_[wait.source].closed_loop->wake(wait.index, now_s_);
  dispatch(wait.source, wait.index);
}

void Network::receive(Index index) {
  const Packet& packet = packets_[index];
  const Index source = packet.source;
  const Index flow = packet.flow;
  Sender& sender = senders_[source];
  Impairment& impairment = sender.impairment;
  const bool hit = impairment.period != 0 && packet.way == kForth && packet.message.payload_bytes != 0 &&
                   ++impairment.packets % impairment.period == 0;
  if (!hit || impairment.marks) {
    const bool congested = hit || (packet.way == kForth && is_marked(tos_of(packet.head.data(), packet.head.size())));
    sender.closed_loop->receive(flow, packet.way, packet.message, congested, now_s_);
  }
  discard(index);
  dispatch(source, flow);
}

// Sends what a flow has left in its source's outbox, and sets the source's alarms.
void Network::dispatch(Index source, Index flow) {
  Sender& sender = senders_[source];
  ClosedLoop& flows = *sender.closed_loop;
  for (const Outgoing& outgoing : flows.outbox) {
    const Index index = allocate();
    Packet& packet = packets_[index];
    packet.wire_bytes = flows.write(flow, outgoing, packet.head);
    packet.source = source;
    packet.flow = flow;
    packet.way = outgoing.way;
    packet.born_s = now_s_;
    packet.message = outgoing.message;
    if (FlowTotals* sums = totals(packet)) ++sums->offered;
    fly(sender.paths[outgoing.way].cable, index, 0);
  }
  for (const ClosedLoop::Alarm& alarm : flows.alarms) waits_.push(std::max(now_s_, alarm.time_s), {source, alarm.flow});
  flows.outbox.clear();
  flows.alarms.clear();
}

}  // namespace p4qos::sim
