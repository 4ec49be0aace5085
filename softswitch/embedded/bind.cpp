#include <nanobind/nanobind.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "embedded/forwarder.h"
#include "embedded/pacer.h"

namespace nb = nanobind;

namespace {

using p4qos::embedded::Forwarder;
using p4qos::embedded::Port;
using Interfaces = std::vector<std::pair<std::uint32_t, std::string>>;

// The thread stops before the switch that it runs is let go: members end in reverse order.
struct Bound {
  Bound(const Interfaces& interfaces, std::uint32_t cpu_port) : forwarder(interfaces, cpu_port) {}

  nb::object loaded;
  Forwarder forwarder;
};

void construct(Bound* self, const Interfaces& interfaces, std::uint32_t cpu_port) {
  try {
    new (self) Bound(interfaces, cpu_port);
  } catch (const std::system_error& error) {
    PyErr_SetObject(PyExc_OSError, nb::make_tuple(error.code().value(), error.what()).ptr());
    throw nb::python_error();
  }
}

void load(Bound& self, nb::object next) {
  self.forwarder.load(nb::cast<p4qos::executor::Switch*>(next));
  self.loaded = std::move(next);
}

nb::list take_packet_ins(Bound& self) {
  nb::list frames;
  for (const std::string& frame : self.forwarder.take_packet_ins())
    frames.append(nb::bytes(frame.data(), frame.size()));
  return frames;
}

nb::dict statistics(Bound& self) {
  nb::dict ports;
  for (const auto& [number, counts] : self.forwarder.statistics()) {
    nb::dict port;
    port["received"] = counts.received;
    port["sent"] = counts.sent;
    port["receive_dropped"] = counts.receive_dropped;
    port["send_dropped"] = counts.send_dropped;
    ports[nb::int_(number)] = port;
  }
  return ports;
}

std::uint64_t send_paced(Port& port, const nb::list& frames, double rate_pps, double seconds) {
  std::vector<std::string> copies;
  for (const nb::handle item : frames) {
    const auto frame = nb::cast<nb::bytes>(item);
    copies.emplace_back(frame.c_str(), frame.size());
  }
  return p4qos::embedded::send_paced(port, copies, rate_pps, seconds);
}

}  // namespace

// Every method keeps the GIL, which makes Python the one control thread that Forwarder asks for.
void bind_embedded(nb::module_& module) {
  nb::class_<Bound>(module, "Forwarder")
      .def("__init__", construct)
      .def("load", load)
      .def("packet_out",
           [](Bound& self, const nb::bytes& frame) {
             self.forwarder.packet_out({frame.c_str(), frame.size()});
           })
      .def("take_packet_ins", take_packet_ins)
      .def("fileno", [](const Bound& self) { return self.forwarder.event_fd(); })
      .def("clear_event", [](Bound& self) { self.forwarder.clear_event(); })
      .def("statistics", statistics)
      .def("packet_ins_dropped", [](const Bound& self) { return self.forwarder.packet_ins_dropped(); });
  nb::class_<Port>(module, "Pacer")
      .def("__init__", [](Port* self, const std::string& interface) { new (self) Port(0, interface); })
      .def("send", send_paced);
}
