// Switches, cables, managed ports and sources on one virtual clock.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <queue>
#include <utility>
#include <vector>

#include "executor/switch.h"
#include "sim/calendar.h"
#include "sim/closed_loop.h"
#include "sim/log.h"
#include "sim/scheduler.h"
#include "sim/source.h"

namespace p4qos::sim {

using Index = std::uint32_t;
constexpr Index kNone = ~Index{0};

// All that the network knows of the program.
struct Wire {
  std::uint32_t cpu_port;
  std::uint32_t stamp_bytes;
  std::uint32_t queue_offset;
};

// Of the packets that a flow sent after the warm-up. _targets/sim/flows.py gives numpy the same layout.
struct FlowTotals {
  std::uint64_t offered = 0;
  std::uint64_t delivered = 0;
  std::uint64_t delivered_bytes = 0;
  double delay_sum_s = 0;
  std::int64_t traffic_class = -1;  // at the first managed port
};

struct Route {
  Index cable;               // from the sending host
  Index host;                // the receiver
  std::vector<Index> links;  // the managed ports on the way, in order
};

class Network {
 public:
  // Gives the class at a link of a frame that came in by a port. It is asked once for each group of flows and DSCP.
  using Classifier =
      std::function<std::uint8_t(Index link, std::uint32_t port, const Bytes& head, std::uint32_t bytes)>;

  Network(Wire wire, Classifier classifier, double warmup_s, std::size_t most_flows);
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;

  // The switch must outlive the network. Its clock reads `clock_ns` at time 0.
  Index add_switch(executor::Switch& program, std::uint64_t clock_ns);
  // One direction of a cable. A host's end has kNone for its node, and the host's number for its port.
  Index add_cable(Index from, std::uint32_t from_port, Index to, std::uint32_t to_port, double delay_s);
  // A managed port.
  Index add_link(Index node, std::uint32_t port, std::uint32_t loop_out, std::uint32_t loop_in);
  Index add_source(std::unique_ptr<Source> source, const Route& route);
  Index add_closed_loop(std::unique_ptr<ClosedLoop> flows, const Route& forth, const Route& back);

  // A queue that holds `limit_bytes` drops, which only a program without admission will see.
  void set_link(Index link, double rate_bps, std::uint64_t limit_bytes);
  // What the link charges for a frame, by its size. Empty: the size itself.
  void set_charges(Index link, std::vector<std::uint32_t> charges) { links_.at(link).charges = std::move(charges); }
  void set_queue(Index link, unsigned queue, Service service);
  // Flows of one group share a class. A flow beyond the end of `groups` is a group of its own.
  void set_groups(Index source, std::vector<Index> groups);
  // Within a group, the class may also change at these lengths, and with the ECN bits. `set_groups` must follow.
  void tell_apart(std::vector<std::uint32_t> length_edges, bool by_ecn);
  // The next packets on their way to the queues vanish, as they can in a busy host.
  void lose(Index link, std::uint64_t packets) { links_.at(link).to_lose += packets; }
  // Every `period`th packet with payload of a closed-loop source is lost, or marked, as it reaches its receiver.
  void impair(Index source, std::uint64_t period, bool marks) { senders_.at(source).impairment = {period, marks}; }

  // Runs up to `until_s`, and returns true. Returns false earlier if there is a digest, a packet-in or a full log.
  bool advance(double until_s);
  void packet_out(Index node, const Bytes& frame);
  std::vector<std::pair<Index, Bytes>> take_packet_ins() { return std::exchange(packet_ins_, {}); }

  [[nodiscard]] double now_s() const { return now_s_; }
  [[nodiscard]] bool idle() const { return events_.empty() && waits_.empty(); }
  [[nodiscard]] PacketLog& log(Index link) { return links_.at(link).log; }
  [[nodiscard]] const Scheduler& scheduler(Index link) const { return links_.at(link).scheduler; }
  [[nodiscard]] std::uint64_t overflows(Index link) const { return links_.at(link).overflows; }
  [[nodiscard]] const std::vector<FlowTotals>& flows(Index source) const { return senders_.at(source).flows; }
  [[nodiscard]] const ClosedLoop& closed_loop(Index source) const;

  static constexpr std::size_t kLogBatch = 1U << 15U;

 private:
  static constexpr unsigned kMostPasses = 255;  // ends a forwarding loop

  struct Packet {
    Bytes head;
    std::uint32_t wire_bytes = 0;
    Index source = kNone;
    Index flow = 0;
    Way way = kForth;
    unsigned passes = 0;
    double born_s = 0;
    std::uint64_t journey = 0;  // from its first managed port on
    // While the packet is within a switch that owes it to a managed port:
    Index link = kNone;
    bool came_marked = false;
    std::uint64_t number = 0;
    double arrival_s = 0;
    Message message;  // of a closed-loop source
  };
  struct Port {
    Index cable = kNone;
    Index loop_of = kNone;  // the link whose queues this port feeds
  };
  struct Node {
    executor::Switch* program;
    std::uint64_t clock_ns;
    std::vector<Port> ports;
  };
  struct Cable {
    std::uint32_t from_port;
    Index node;
    std::uint32_t port;
    double delay_s;
    std::deque<std::pair<double, Index>> flying;  // arrival time and packet
  };
  struct Link {
    Index node = 0;
    std::uint32_t port = 0;
    std::uint32_t loop_in = 0;
    double byte_s = 0;
    std::uint64_t limit_bytes = 0;
    static constexpr double kNever = std::numeric_limits<double>::infinity();
    double wake_s = kNever;  // when it will next look for a packet to send
    double free_s = 0;
    std::uint64_t to_lose = 0;
    std::uint64_t overflows = 0;
    Scheduler scheduler;
    PacketLog log;
    std::vector<std::uint32_t> charges;

    [[nodiscard]] std::uint32_t charged(std::uint32_t bytes) const {
      if (charges.empty()) return bytes;
      const auto longest = static_cast<std::uint32_t>(charges.size() - 1);
      return bytes <= longest ? charges[bytes] : charges[longest] + (bytes - longest);
    }
  };
  struct Known {
    std::int16_t tos = -1;
    std::uint8_t traffic_class = 0;
  };
  struct Stop {
    Index link;
    std::vector<Known> classes;  // by group, and within it by range of lengths
  };
  struct Path {
    Index cable = 0;
    Index host = 0;
    std::vector<Stop> stops;
  };
  struct Impairment {
    std::uint64_t period = 0;
    bool marks = false;
    std::uint64_t packets = 0;
  };
  struct Sender {
    std::unique_ptr<Source> source;  // one of these two
    std::unique_ptr<ClosedLoop> closed_loop;
    std::array<Path, 2> paths;  // by way
    Impairment impairment;
    std::vector<Index> groups;
    std::vector<FlowTotals> flows;
    Emission next;
  };
  // At one instant, a link frees its place in the buffer before the next packet asks for it.
  enum class Cause : std::uint8_t { kLinkFree, kCableEnd, kSource };
  struct Event {
    double time_s;
    Cause cause;
    Index index;
    bool operator<(const Event& other) const {
      if (time_s != other.time_s) return time_s > other.time_s;
      return cause != other.cause ? cause > other.cause : index > other.index;
    }
  };

  // A flow's timer, or an ACK that is held for the rest of its round trip. There are as many as there are flows and
  // packets in flight, so they are kept apart from the few events that every packet causes.
  struct Wait {
    Index source;  // kNone for an ACK
    Index index;   // of the flow, or of the packet
  };

  static Path path_of(const Route& route);
  Port& port_of(Index node, std::uint32_t port);
  Index allocate();
  FlowTotals* totals(const Packet& packet);
  void fetch(Index source);
  void emit(Index source);
  void prefetch(Index next, Index after) const;
  void land(Index cable);
  void wake(Index index);
  void serve(Index link);
  void arrive(Index node, std::uint32_t port, Index packet);
  void observe(Index node, std::uint32_t port, Packet& packet);
  void pass(Index node, std::uint32_t port, Index packet, double sending_s);
  void leave(Index node, const executor::Frame& frame, Index packet, double sending_s);
  void enqueue(Index link, Index packet);
  void discard(Index packet);
  void fly(Index cable, Index packet, double sending_s);

  // In hosts.cpp: the two ends of closed-loop flows.
  void end_wait();
  void receive(Index packet);
  void dispatch(Index source, Index flow);

  Wire wire_;
  Classifier classifier_;
  std::vector<std::uint32_t> length_edges_;
  std::uint8_t tos_mask_ = 0xFC;
  double warmup_s_;
  std::size_t most_flows_;
  double now_s_ = 0;
  bool interrupted_ = false;
  std::uint64_t journeys_ = 0;
  std::vector<Node> nodes_;
  std::vector<Cable> cables_;
  std::vector<Link> links_;
  std::vector<Sender> senders_;
  std::vector<Packet> packets_;
  std::vector<Index> unused_;
  std::priority_queue<Event> events_;
  Calendar<Wait> waits_;
  std::vector<std::pair<Index, Bytes>> packet_ins_;
};

}  // namespace p4qos::sim
