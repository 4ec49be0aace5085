// The part of the network that joins closed-loop flows to their hosts' cables.
#include <stdexcept>

#include "sim/network.h"

namespace p4qos::sim {

const ClosedLoop& Network::closed_loop(Index source) const {
  if (!senders_.at(source).closed_loop) throw std::invalid_argument("that source is open-loop");
  return *senders_[source].closed_loop;
}

void Network::await(double time_s, Index source, Index flow, Index packet) {
  waits_.push({std::max(now_s_, time_s), wait_serial_++, source, flow, packet});
}

void Network::end_wait() {
  const Wait wait = waits_.top();
  waits_.pop();
  now_s_ = wait.time_s;
  if (wait.packet != kNone) return receive(wait.packet);
  senders_[wait.source].closed_loop->wake(wait.flow, now_s_);
  dispatch(wait.source, wait.flow);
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
    const bool congested = hit || is_marked(tos_of(packet.head.data(), packet.head.size()));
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
  for (const ClosedLoop::Alarm& alarm : flows.alarms) await(alarm.time_s, source, alarm.flow, kNone);
  flows.outbox.clear();
  flows.alarms.clear();
}

}  // namespace p4qos::sim
