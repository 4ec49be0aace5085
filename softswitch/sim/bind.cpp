// The simulator as Python sees it. Arrays cross as bytes, which numpy reads in place.
#include <nanobind/nanobind.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "sim/green.h"
#include "sim/network.h"
#include "sim/tcp/tcp_connection.h"

namespace nb = nanobind;
using namespace p4qos::sim;

namespace {

template <class T>
std::vector<T> unpack(const nb::bytes& bytes) {
  std::vector<T> items(bytes.size() / sizeof(T));
  if (!items.empty()) std::memcpy(items.data(), bytes.data(), items.size() * sizeof(T));
  return items;
}

template <class T>
nb::bytes pack(const std::vector<T>& items) {
  return nb::bytes(items.data(), items.size() * sizeof(T));
}

void create(Network* self, std::uint32_t cpu_port, std::uint32_t stamp_bytes, std::uint32_t queue_offset,
            const nb::callable& classify, double warmup_s, std::size_t most_flows) {
  auto classifier = [classify](Index link, std::uint32_t port, const Bytes& head, std::uint32_t bytes) {
    return nb::cast<std::uint8_t>(classify(link, port, pack(head), bytes));
  };
  new (self) Network({cpu_port, stamp_bytes, queue_offset}, classifier, warmup_s, most_flows);
}

// Python writes -1 for a host's end.
Index add_cable(Network& self, int from, std::uint32_t from_port, int to, std::uint32_t to_port, double delay_s) {
  return self.add_cable(static_cast<Index>(from), from_port, static_cast<Index>(to), to_port, delay_s);
}

Index add_udp(Network& self, const std::string& spec, const nb::bytes& head, const nb::bytes& flows, Index cable,
              Index host, std::vector<Index> links) {
  auto source = std::make_unique<UdpSource>(p4qos::traffic::parse_spec(spec), unpack<std::uint8_t>(head),
                                            unpack<FlowHeader>(flows));
  return self.add_source(std::move(source), {cable, host, std::move(links)});
}

Index add_replay(Network& self, const nb::callable& fetch, Index cable, Index host, std::vector<Index> links) {
  auto source = std::make_unique<ReplaySource>([fetch] {
    std::vector<Emission> batch;
    for (const nb::handle item : fetch()) {
      batch.push_back({nb::cast<double>(item[0]), nb::cast<Index>(item[1]), nb::cast<std::uint32_t>(item[2]),
                       unpack<std::uint8_t>(nb::cast<nb::bytes>(item[3]))});
    }
    return batch;
  });
  return self.add_source(std::move(source), {cable, host, std::move(links)});
}

// Of one way: the Ethernet and IP headers, the sending host's cable, the receiving host, and the managed ports.
using WaySpec = std::tuple<nb::bytes, Index, Index, std::vector<Index>>;
// As `ClosedLoop::Timing`.
using TimingSpec = std::tuple<double, double, double, std::uint64_t>;

Index add_closed_loop(Network& self, ClosedLoop::Open open, std::uint32_t segment_bytes, const nb::bytes& plans,
                      const TimingSpec& timing, const WaySpec& forth, const WaySpec& back) {
  const auto head = [](const WaySpec& way) { return unpack<std::uint8_t>(std::get<0>(way)); };
  const auto route = [](const WaySpec& way) { return Route{std::get<1>(way), std::get<2>(way), std::get<3>(way)}; };
  const auto [warmup_s, stop_s, jitter_s, seed] = timing;
  auto flows =
      std::make_unique<ClosedLoop>(std::move(open), Framer({head(forth), head(back)}, segment_bytes),
                                   unpack<FlowPlan>(plans), ClosedLoop::Timing{warmup_s, stop_s, jitter_s, seed});
  return self.add_closed_loop(std::move(flows), route(forth), route(back));
}

Index add_tcp(Network& self, std::size_t model, bool ecn, std::uint32_t segment_bytes, double burst_bytes,
              double pause_s, double pause_shape, const nb::bytes& plans, TimingSpec timing, const WaySpec& forth,
              const WaySpec& back) {
  const tcp::Model& chosen = tcp::kModels.at(model);
  tcp::Settings settings{&chosen, ecn || chosen.manners.exact_marks, segment_bytes, burst_bytes, pause_s, pause_shape};
  if (chosen.manners.stack == tcp::Manners::Stack::kNs2) std::swap(settings.jitter_s, std::get<2>(timing));
  const auto open = [settings](const FlowPlan& plan) {
    return std::make_unique<tcp::TcpConnection>(settings, plan.transfer_bytes, plan.seed);
  };
  return add_closed_loop(self, open, segment_bytes, plans, timing, forth, back);
}

Index add_green(Network& self, bool ecn, const std::vector<std::pair<std::uint32_t, double>>& payloads,
                const nb::bytes& plans, const TimingSpec& timing, const WaySpec& forth, const WaySpec& back) {
  std::vector<p4qos::traffic::Size> sizes;
  sizes.reserve(payloads.size());
  for (const auto& [bytes, share] : payloads) sizes.push_back({bytes, share});
  const auto open = [sizes, ecn](const FlowPlan& plan) {
    return std::make_unique<GreenConnection>(sizes, ecn, plan.seed);
  };
  return add_closed_loop(self, open, 0, plans, timing, forth, back);
}

nb::list take_packet_ins(Network& self) {
  nb::list packets;
  for (const auto& [node, frame] : self.take_packet_ins()) packets.append(nb::make_tuple(node, pack(frame)));
  return packets;
}

std::pair<nb::bytes, nb::bytes> take_log(Network& self, Index link) {
  PacketLog& log = self.log(link);
  std::pair taken(pack(log.records()), pack(log.outcomes()));
  log.clear();
  return taken;
}

std::vector<std::pair<std::size_t, std::uint64_t>> backlog(const Network& self, Index link) {
  std::vector<std::pair<std::size_t, std::uint64_t>> queues;
  for (unsigned queue = 0; queue <= Scheduler::kControlQueue; ++queue) {
    queues.emplace_back(self.scheduler(link).packets(queue), self.scheduler(link).bytes(queue));
  }
  return queues;
}

}  // namespace

void bind_circulate(nb::module_& module);

void bind_sim(nb::module_& module) {
  bind_circulate(module);
  nb::list models;
  for (const tcp::Model& model : tcp::kModels) models.append(model.name);
  module.attr("TCP_MODELS") = models;
  nb::class_<Network>(module, "Network")
      .def("__init__", &create)
      .def("add_switch", &Network::add_switch, nb::keep_alive<1, 2>())
      .def("add_cable", &add_cable)
      .def("add_link", &Network::add_link)
      .def("add_udp", &add_udp)
      .def("add_replay", &add_replay)
      .def("add_tcp", &add_tcp)
      .def("add_green", &add_green)
      .def("set_link", &Network::set_link)
      .def("set_charges", [](Network& self, Index link,
                             const nb::bytes& charges) { self.set_charges(link, unpack<std::uint32_t>(charges)); })
      .def(
          "set_queue",
          [](Network& self, Index link, unsigned queue, int priority, double assured_bps, double burst_bytes,
             double share_bps, std::pair<double, double> ceiling) {
            self.set_queue(link, queue, {priority, assured_bps, burst_bytes, share_bps, ceiling.first, ceiling.second});
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg("ceiling") = std::pair(0.0, 0.0))
      .def("tell_apart", &Network::tell_apart)
      .def("set_groups",
           [](Network& self, Index source, const nb::bytes& groups) { self.set_groups(source, unpack<Index>(groups)); })
      .def("lose", &Network::lose)
      .def("impair", &Network::impair)
      .def("advance", &Network::advance)
      .def("packet_out", [](Network& self, Index node,
                            const nb::bytes& frame) { self.packet_out(node, unpack<std::uint8_t>(frame)); })
      .def("take_packet_ins", &take_packet_ins)
      .def("take_log", &take_log)
      .def("log_is_full",
           [](Network& self, Index link) { return self.log(link).records().size() >= Network::kLogBatch; })
      .def("backlog", &backlog)
      .def("overflows", &Network::overflows)
      .def("flows", [](const Network& self, Index source) { return pack(self.flows(source)); })
      .def("progress", [](const Network& self, Index source) { return pack(self.closed_loop(source).progress()); })
      .def("sample",
           [](const Network& self, Index source) { return pack(self.closed_loop(source).sample(self.now_s())); })
      .def_prop_ro("now_s", &Network::now_s)
      .def_prop_ro("idle", &Network::idle);
}
