#include "sim/network.h"

#include <algorithm>

#include "traffic/journey.h"
#include "traffic/stamp.h"

namespace p4qos::sim {
namespace {

template <class List>
Index last(const List& list) {
  return static_cast<Index>(list.size() - 1);
}

}  // namespace

Network::Network(Wire wire, Classifier classifier, double warmup_s, std::size_t most_flows)
    : wire_(wire), classifier_(std::move(classifier)), warmup_s_(warmup_s), most_flows_(most_flows) {}

Index Network::add_switch(executor::Switch& program, std::uint64_t clock_ns) {
  nodes_.push_back({&program, clock_ns, {}});
  return last(nodes_);
}

Index Network::add_cable(Index from, std::uint32_t from_port, Index to, std::uint32_t to_port, double delay_s) {
  cables_.push_back({from_port, to, to_port, delay_s, {}});
  if (from != kNone) port_of(from, from_port).cable = last(cables_);
  return last(cables_);
}

Index Network::add_link(Index node, std::uint32_t port, std::uint32_t loop_out, std::uint32_t loop_in) {
  Link& link = links_.emplace_back();
  link.node = node;
  link.port = port;
  link.loop_in = loop_in;
  return port_of(node, loop_out).loop_of = last(links_);
}

Index Network::add_source(std::unique_ptr<Source> source, const Route& route) {
  Sender& sender = senders_.emplace_back();
  sender.source = std::move(source);
  sender.paths[kForth] = path_of(route);
  fetch(last(senders_));
  return last(senders_);
}

Index Network::add_closed_loop(std::unique_ptr<ClosedLoop> flows, const Route& forth, const Route& back) {
  Sender& sender = senders_.emplace_back();
  sender.flows.resize(flows->size());
  sender.closed_loop = std::move(flows);
  sender.paths = {path_of(forth), path_of(back)};
  dispatch(last(senders_), 0);
  return last(senders_);
}

Network::Path Network::path_of(const Route& route) {
  Path path{route.cable, route.host, {}};
  for (const Index link : route.links) path.stops.push_back({link, {}});
  return path;
}

void Network::set_link(Index link, double rate_bps, std::uint64_t limit_bytes) {
  links_.at(link).byte_s = 8 / rate_bps;
  links_.at(link).limit_bytes = limit_bytes;
}

void Network::set_queue(Index link, unsigned queue, Service service) {
  links_.at(link).scheduler.set(queue, service, now_s_);
  wake(link);
}

void Network::tell_apart(std::vector<std::uint32_t> length_edges, bool by_ecn) {
  length_edges_ = std::move(length_edges);
  tos_mask_ = by_ecn ? 0xFF : 0xFC;
}

void Network::set_groups(Index source, std::vector<Index> groups) {
  Sender& sender = senders_.at(source);
  sender.groups = std::move(groups);
  for (Path& path : sender.paths) {
    for (Stop& stop : path.stops) stop.classes.clear();
  }
}

bool Network::advance(double until_s) {
  interrupted_ = false;
  while (true) {
    const double next_s = events_.empty() ? until_s : std::min(events_.top().time_s, until_s);
    if (waits_.has_before(next_s)) {
      end_wait();
      continue;
    }
    if (next_s >= until_s) break;
    const Event event = events_.top();
    events_.pop();
    now_s_ = event.time_s;
    switch (event.cause) {
      case Cause::kLinkFree: serve(event.index); break;
      case Cause::kCableEnd: land(event.index); break;
      case Cause::kSource: emit(event.index); break;
    }
    if (interrupted_) return false;
  }
  now_s_ = std::max(now_s_, until_s);
  return true;
}

void Network::packet_out(Index node, const Bytes& frame) {
  const Index index = allocate();
  Packet& packet = packets_[index];
  packet.head = frame;
  packet.wire_bytes = static_cast<std::uint32_t>(frame.size());
  packet.source = kNone;
  pass(node, wire_.cpu_port, index, 0);
}

Network::Port& Network::port_of(Index node, std::uint32_t port) {
  std::vector<Port>& ports = nodes_.at(node).ports;
  if (port >= ports.size()) ports.resize(port + 1);
  return ports[port];
}

Index Network::allocate() {
  if (unused_.empty()) {
    packets_.emplace_back();
    return last(packets_);
  }
  const Index index = unused_.back();
  unused_.pop_back();
  packets_[index].passes = 0;
  packets_[index].way = kForth;
  return index;
}

FlowTotals* Network::totals(const Packet& packet) {
  if (packet.source == kNone || packet.way == kBack || packet.born_s < warmup_s_) return nullptr;
  std::vector<FlowTotals>& flows = senders_[packet.source].flows;
  if (packet.flow >= std::max(flows.size(), most_flows_)) return nullptr;
  if (packet.flow >= flows.size()) flows.resize(packet.flow + 1);
  return &flows[packet.flow];
}

// A host's cable has no rate, so its delay only shifts the source's times.
void Network::fetch(Index source) {
  Sender& sender = senders_[source];
  if (sender.source->next(sender.next)) {
    const double delay_s = cables_.at(sender.paths[kForth].cable).delay_s;
    events_.push({std::max(now_s_, sender.next.time_s + delay_s), Cause::kSource, source});
  }
}

void Network::emit(Index source) {
  Sender& sender = senders_[source];
  const Index index = allocate();
  Packet& packet = packets_[index];
  packet.head.swap(sender.next.head);
  packet.wire_bytes = sender.next.wire_bytes;
  packet.source = source;
  packet.flow = sender.next.flow;
  packet.born_s = sender.next.time_s;
  if (FlowTotals* flow = totals(packet)) ++flow->offered;
  fetch(source);
  const Cable& cable = cables_[sender.paths[kForth].cable];
  if (cable.node == kNone) return fly(sender.paths[kForth].cable, index, -cable.delay_s);
  arrive(cable.node, cable.port, index);
}

// Packets drop out of the processor's cache while they wait. The next one's record was asked for a turn ago, so now it
// can say where its bytes are. GCC would remove a call that only prefetches.
[[gnu::always_inline]] inline void Network::prefetch(Index next, Index after) const {
  constexpr std::size_t line = 64;
  for (std::size_t at = 0; at <= 2 * line; at += line) {
    __builtin_prefetch(packets_[next].head.data() + std::min(at, packets_[next].head.size()));
    __builtin_prefetch(reinterpret_cast<const char*>(&packets_[after]) + std::min(at, sizeof(Packet)));
  }
}

void Network::land(Index index) {
  Cable& cable = cables_[index];
  const Index packet = cable.flying.front().second;
  cable.flying.pop_front();
  if (!cable.flying.empty()) events_.push({std::max(now_s_, cable.flying.front().first), Cause::kCableEnd, index});
  if (cable.flying.size() > 1) prefetch(cable.flying[0].second, cable.flying[1].second);
  cable.node == kNone ? receive(packet) : arrive(cable.node, cable.port, packet);
}

// An event cannot be taken back, so an earlier one replaces it, and `serve` ignores the later.
void Network::wake(Index index) {
  Link& link = links_[index];
  const double time_s = std::max({now_s_, link.free_s, link.scheduler.ready_s()});
  if (time_s >= link.wake_s) return;
  link.wake_s = time_s;
  events_.push({time_s, Cause::kLinkFree, index});
}

// The second pass runs as the transmission starts. What it drops has still used the link.
void Network::serve(Index index) {
  Link& link = links_[index];
  if (now_s_ != link.wake_s) return;
  link.wake_s = Link::kNever;
  if (link.scheduler.ready_s() > now_s_) return wake(index);
  const Scheduler::Item item = link.scheduler.pop(now_s_);
  const double sending_s = item.bytes * link.byte_s;
  link.free_s = now_s_ + sending_s;
  wake(index);
  if (const auto& rest = link.scheduler.behind(); rest.size() > 1) prefetch(rest[0].packet, rest[1].packet);
  pass(link.node, link.loop_in, item.packet, sending_s);
}

void Network::arrive(Index node, std::uint32_t port, Index packet) {
  if (packets_[packet].source != kNone) observe(node, port, packets_[packet]);
  pass(node, port, packet, 0);
}

// A packet is offered to a managed port when it enters the switch and its route leaves by that port.
void Network::observe(Index node, std::uint32_t port, Packet& packet) {
  Sender& sender = senders_[packet.source];
  Path& path = sender.paths[packet.way];
  std::vector<Stop>& stops = path.stops;
  for (Stop& stop : stops) {
    Link& link = links_[stop.link];
    if (link.node != node) continue;
    const std::uint8_t tos = tos_of(packet.head.data(), packet.head.size());
    const Index group = packet.flow < sender.groups.size() ? sender.groups[packet.flow] : packet.flow;
    const auto edge = std::upper_bound(length_edges_.begin(), length_edges_.end(), packet.wire_bytes);
    const std::size_t cell = group * (length_edges_.size() + 1) + (edge - length_edges_.begin());
    if (cell >= stop.classes.size()) stop.classes.resize(cell + 1);
    Known& known = stop.classes[cell];
    const auto tested = static_cast<std::int16_t>(tos & tos_mask_);
    if (known.tos != tested) known = {tested, classifier_(stop.link, port, packet.head, packet.wire_bytes)};

    if (&stop == stops.data()) {
      const auto from_host = static_cast<std::uint8_t>(cables_[path.cable].from_port);
      packet.journey = traffic::journey(++journeys_, from_host, static_cast<std::uint8_t>(path.host));
    }
    packet.link = stop.link;
    packet.came_marked = is_marked(tos);
    packet.arrival_s = now_s_;
    packet.number = link.log.open(now_s_, packet.journey, packet.wire_bytes, known.traffic_class);
    interrupted_ |= link.log.records().size() >= kLogBatch;
    if (&stop == stops.data() && packet.way == kForth && packet.flow < sender.flows.size()) {
      sender.flows[packet.flow].traffic_class = known.traffic_class;
    }
    return;
  }
}

void Network::pass(Index node, std::uint32_t port, Index index, double sending_s) {
  Packet& packet = packets_[index];
  if (++packet.passes > kMostPasses) return discard(index);
  executor::Switch& program = *nodes_.at(node).program;
  const auto clock_ns = nodes_[node].clock_ns + static_cast<std::uint64_t>(static_cast<std::int64_t>(now_s_ * 1e9));
  const auto& frames = program.process({port, packet.head.data(), packet.head.size(), packet.wire_bytes}, clock_ns);
  interrupted_ |= program.has_digests();
  if (frames.empty()) return discard(index);

  // Of several copies, the one that is on its way to the managed port stays the packet that is observed.
  const executor::Frame* original = frames.data();
  if (frames.size() > 1 && packet.link != kNone) {
    const Index link = packet.link;
    for (const executor::Frame& frame : frames) {
      if (frame.port == links_[link].port || port_of(node, frame.port).loop_of == link) original = &frame;
    }
  }
  for (const executor::Frame& frame : frames) {
    if (&frame == original) continue;
    const Index copy = allocate();
    packets_[copy] = packets_[index];
    packets_[copy].link = kNone;
    leave(node, frame, copy, sending_s);
  }
  leave(node, *original, index, sending_s);
}

void Network::leave(Index node, const executor::Frame& frame, Index index, double sending_s) {
  Packet& packet = packets_[index];
  packet.head.assign(frame.data, frame.data + frame.size);
  packet.wire_bytes = static_cast<std::uint32_t>(frame.wire_size);
  if (frame.port == wire_.cpu_port) {
    packet_ins_.emplace_back(node, packet.head);
    interrupted_ = true;
    return discard(index);
  }
  const Port port = port_of(node, frame.port);
  if (port.loop_of != kNone) return enqueue(port.loop_of, index);
  if (packet.link != kNone) {
    Link& link = links_[std::exchange(packet.link, kNone)];
    if (frame.port == link.port) {
      const bool marked = !packet.came_marked && is_marked(tos_of(frame.data, frame.size));
      link.log.close(packet.number, marked ? kMarked : kSent, now_s_ - packet.arrival_s);
    } else {
      link.log.close(packet.number, kDropped, PacketLog::kNoDelay);
    }
  }
  if (port.cable == kNone) return discard(index);
  fly(port.cable, index, sending_s);
}

void Network::enqueue(Index index, Index packet_index) {
  Link& link = links_[index];
  const Packet& packet = packets_[packet_index];
  if (std::min<std::size_t>(packet.head.size(), packet.wire_bytes) < wire_.stamp_bytes) return discard(packet_index);
  if (link.to_lose != 0) {
    --link.to_lose;
    return discard(packet_index);
  }
  if (packet.link != kNone && traffic::was_moved(packet.head.data() + wire_.queue_offset))
    link.log.moved(packet.number);
  const unsigned queue = std::min<unsigned>(packet.head[wire_.queue_offset], Scheduler::kControlQueue);
  if (link.scheduler.bytes(queue) >= link.limit_bytes) {
    ++link.overflows;
    return discard(packet_index);
  }
  link.scheduler.push(queue, {packet_index, link.charged(packet.wire_bytes - wire_.stamp_bytes)});
  wake(index);
}

void Network::discard(Index index) {
  Packet& packet = packets_[index];
  if (packet.link != kNone) {
    links_[std::exchange(packet.link, kNone)].log.close(packet.number, kDropped, PacketLog::kNoDelay);
  }
  unused_.push_back(index);
}

// A host does nothing with an open-loop packet, and holds an ACK anyway. So neither needs an event at the cable's end.
void Network::fly(Index index, Index packet_index, double sending_s) {
  Cable& cable = cables_[index];
  const double landing_s = now_s_ + sending_s + cable.delay_s;
  const Packet& packet = packets_[packet_index];
  if (cable.node == kNone) {
    if (packet.source == kNone) return discard(packet_index);
    const Sender& sender = senders_[packet.source];
    if (sender.paths[packet.way].host != cable.port) return discard(packet_index);
    if (FlowTotals* flow = totals(packet)) {
      ++flow->delivered;
      flow->delivered_bytes += packet.wire_bytes;
      flow->delay_sum_s += landing_s - packet.born_s;
    }
    if (!sender.closed_loop) return discard(packet_index);
    if (packet.way == kBack)
      return waits_.push(sender.closed_loop->hold(packet.flow, landing_s), {kNone, packet_index});
  }
  if (cable.flying.empty()) events_.push({landing_s, Cause::kCableEnd, index});
  cable.flying.emplace_back(landing_s, packet_index);
}

}  // namespace p4qos::sim
