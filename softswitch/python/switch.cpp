// The executor's Python interface; _softswitch.pyi declares it.
#include "executor/switch.h"

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

namespace nb = nanobind;
using namespace nb::literals;
using namespace p4qos::executor;

namespace {

using Rates = std::optional<std::tuple<double, std::uint64_t, double, std::uint64_t>>;
using Replicas = std::vector<std::pair<std::uint32_t, std::uint32_t>>;
using Lock = std::lock_guard<std::mutex>;

struct PythonTrace {
  nb::list frames, headers, lookups;
  nb::str parser_error;
  nb::dict metadata;
};

nb::str text(const std::string& name) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(name.data(), static_cast<Py_ssize_t>(name.size()), "replace"));
}

Number to_number(nb::handle value) {
  if (std::uint64_t word = 0; nb::try_cast(value, word)) return {word};
  if (!nb::isinstance<nb::int_>(value) || value < nb::int_(0)) {
    throw Error(std::string("expected a whole number of 0 or more, not ") + nb::repr(value).c_str());
  }
  Number number;
  for (nb::object rest = nb::borrow(value); rest > nb::int_(0); rest = rest >> nb::int_(64)) {
    number.push_back(PyLong_AsUnsignedLongLongMask(rest.ptr()));
  }
  return number;
}

nb::object to_int(const Number& number) {
  if (number.size() == 1) return nb::int_(number[0]);
  nb::object value = nb::int_(0);
  for (auto word = number.rbegin(); word != number.rend(); ++word) value = value << nb::int_(64) | nb::int_(*word);
  return value;
}

nb::dict to_dict(const NamedNumbers& numbers) {
  nb::dict result;
  for (const auto& [name, number] : numbers) result[text(name)] = to_int(number);
  return result;
}

nb::dict as_dict(nb::handle mapping) {
  return nb::borrow<nb::dict>(nb::isinstance<nb::dict>(mapping) ? nb::borrow(mapping) : nb::dict().type()(mapping));
}

EntryKey to_key(nb::handle match, std::int64_t priority) {
  EntryKey key{{}, priority};
  for (const auto [name, value] : as_dict(match)) {
    FieldMatch& field = key.match.emplace_back();
    field.field = nb::cast<std::string_view>(name);
    const bool is_pair = nb::isinstance<nb::tuple>(value) && nb::len(value) == 2;
    field.value = to_number(is_pair ? nb::object(value[0]) : nb::borrow(value));
    if (is_pair) field.extent = to_number(value[1]);
  }
  return key;
}

ActionCall to_call(std::string_view action, nb::handle params) {
  ActionCall call{std::string(action), {}};
  for (const auto [name, value] : as_dict(params))
    call.params.emplace_back(nb::cast<std::string_view>(name), to_number(value));
  return call;
}

std::optional<MeterRates> to_rates(const Rates& rates) {
  if (!rates) return std::nullopt;
  return MeterRates{std::get<0>(*rates), std::get<1>(*rates), std::get<2>(*rates), std::get<3>(*rates)};
}

std::vector<Replica> to_replicas(const Replicas& pairs) {
  std::vector<Replica> replicas;
  for (const auto& [port, instance] : pairs) replicas.push_back({port, instance});
  return replicas;
}

// Calls a method under the switch's mutex. No Python code may run meanwhile, since it could let in another thread
// that waits for the mutex while it holds the interpreter.
template <typename Method, typename... Arguments>
auto locked(Switch& self, Method method, Arguments&&... arguments) {
  const Lock lock(self.mutex());
  return (self.*method)(std::forward<Arguments>(arguments)...);
}

nb::list process(Switch& self, std::uint32_t port, const nb::bytes& packet, std::uint64_t now_ns,
                 std::uint32_t wire_size, Trace* trace) {
  const Frame in{port, static_cast<const std::uint8_t*>(packet.data()), packet.size(), wire_size};
  std::vector<std::pair<Frame, nb::bytes>> copies;  // making bytes never starts the garbage collector
  {
    const Lock lock(self.mutex());
    for (const Frame& frame : trace != nullptr ? self.process(in, now_ns, *trace) : self.process(in, now_ns)) {
      copies.emplace_back(frame, nb::bytes(frame.data, frame.size));
    }
  }
  nb::list frames;
  for (const auto& [frame, bytes] : copies) frames.append(nb::make_tuple(frame.port, bytes, frame.wire_size));
  return frames;
}

PythonTrace trace(Switch& self, std::uint32_t port, const nb::bytes& packet, std::uint64_t now_ns,
                  std::uint32_t wire_size) {
  Trace noted;
  PythonTrace result{process(self, port, packet, now_ns, wire_size, &noted),
                     {},
                     {},
                     text(noted.parser_error),
                     to_dict(noted.metadata)};
  for (const Trace::Header& header : noted.headers)
    result.headers.append(nb::make_tuple(text(header.name), to_dict(header.fields)));
  for (const Trace::Lookup& lookup : noted.lookups) {
    result.lookups.append(
        nb::make_tuple(text(lookup.table), lookup.entry, text(lookup.call.action), to_dict(lookup.call.params)));
  }
  return result;
}

nb::list take_digests(Switch& self) {
  nb::list digests;
  for (const Digest& digest : locked(self, &Switch::take_digests)) {
    nb::list values;
    for (const Number& number : digest.values) values.append(to_int(number));
    digests.append(nb::make_tuple(text(digest.name), values));
  }
  return digests;
}

void bind_tables(nb::class_<Switch>& type) {
  type.def(
      "write_entry",
      [](Switch& self, std::string_view table, nb::handle match, std::string_view action, nb::handle params,
         std::int64_t priority) {
        return locked(self, &Switch::write_entry, table, to_key(match, priority), to_call(action, params));
      },
      "table"_a, "match"_a, "action"_a, "params"_a, "priority"_a = 0);
  type.def(
      "delete_entry",
      [](Switch& self, std::string_view table, nb::handle match, std::int64_t priority) {
        return locked(self, &Switch::delete_entry, table, to_key(match, priority));
      },
      "table"_a, "match"_a, "priority"_a = 0);
  type.def(
      "write_default",
      [](Switch& self, std::string_view table, std::optional<std::string_view> action, nb::handle params) {
        locked(self, &Switch::write_default, table, action ? std::optional(to_call(*action, params)) : std::nullopt);
      },
      "table"_a, "action"_a.none(), "params"_a);
  type.def(
      "read_direct_counter",
      [](Switch& self, std::string_view table, nb::handle match, std::int64_t priority) {
        const Count count = locked(self, &Switch::read_direct_counter, table, to_key(match, priority));
        return std::pair(count.packets, count.bytes);
      },
      "table"_a, "match"_a, "priority"_a = 0);
  type.def(
      "write_direct_counter",
      [](Switch& self, std::string_view table, nb::handle match, std::int64_t priority, std::uint64_t packets,
         std::uint64_t bytes) {
        locked(self, &Switch::write_direct_counter, table, to_key(match, priority), Count{packets, bytes});
      },
      "table"_a, "match"_a, "priority"_a, "packets"_a, "bytes"_a);
  type.def(
      "write_direct_meter",
      [](Switch& self, std::string_view table, nb::handle match, std::int64_t priority, const Rates& rates) {
        locked(self, &Switch::write_direct_meter, table, to_key(match, priority), to_rates(rates));
      },
      "table"_a, "match"_a, "priority"_a, "rates"_a.none());
}

void bind_externs(nb::class_<Switch>& type) {
  type.def(
      "read_registers", [](Switch& self, std::string_view name) { return locked(self, &Switch::read_registers, name); },
      "name"_a);
  type.def(
      "write_register",
      [](Switch& self, std::string_view name, std::size_t index, std::uint64_t value) {
        locked(self, &Switch::write_register, name, index, value);
      },
      "name"_a, "index"_a, "value"_a);
  type.def(
      "read_counters",
      [](Switch& self, std::string_view name) {
        nb::list counts;
        for (const Count& count : locked(self, &Switch::read_counters, name))
          counts.append(nb::make_tuple(count.packets, count.bytes));
        return counts;
      },
      "name"_a);
  type.def(
      "write_counter",
      [](Switch& self, std::string_view name, std::size_t index, std::uint64_t packets, std::uint64_t bytes) {
        locked(self, &Switch::write_counter, name, index, Count{packets, bytes});
      },
      "name"_a, "index"_a, "packets"_a, "bytes"_a);
  type.def(
      "write_meter",
      [](Switch& self, std::string_view name, std::size_t index, const Rates& rates) {
        locked(self, &Switch::write_meter, name, index, to_rates(rates));
      },
      "name"_a, "index"_a, "rates"_a.none());
  type.def(
      "write_multicast_group",
      [](Switch& self, std::uint32_t group, const Replicas& replicas) {
        locked(self, &Switch::write_multicast_group, group, to_replicas(replicas));
      },
      "group"_a, "replicas"_a);
  type.def(
      "write_clone_session",
      [](Switch& self, std::uint32_t session, const Replicas& replicas) {
        locked(self, &Switch::write_clone_session, session, to_replicas(replicas));
      },
      "session"_a, "replicas"_a);
}

}  // namespace

void bind_switch(nb::module_& module) {
  const nb::exception<Error> error(module, "ExecutorError", PyExc_ValueError);
  nb::class_<PythonTrace>(module, "Trace")
      .def_ro("frames", &PythonTrace::frames)
      .def_ro("headers", &PythonTrace::headers)
      .def_ro("parser_error", &PythonTrace::parser_error)
      .def_ro("lookups", &PythonTrace::lookups)
      .def_ro("metadata", &PythonTrace::metadata);
  nb::class_<Switch> type(module, "Switch");
  type.def(nb::init<std::string_view, std::uint64_t>(), "json_text"_a, "seed"_a = 0);
  type.def(
      "process",
      [](Switch& self, std::uint32_t port, const nb::bytes& packet, std::uint64_t now_ns, std::uint32_t wire_size) {
        return process(self, port, packet, now_ns, wire_size, nullptr);
      },
      "port"_a, "packet"_a, "now_ns"_a = 0, "wire_size"_a = 0);
  type.def("trace", trace, "port"_a, "packet"_a, "now_ns"_a = 0, "wire_size"_a = 0);
  type.def("take_digests", take_digests);
  bind_tables(type);
  bind_externs(type);
}
