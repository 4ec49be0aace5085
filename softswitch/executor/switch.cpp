#include "executor/switch.h"

#include "executor/v1model.h"

namespace p4qos::executor {
namespace {

std::size_t cell(const Array& array, std::size_t index) {
  if (index >= array.size) fail("the index " + std::to_string(index) + " is beyond the end of", array.name);
  return array.first + index;
}

void write_replicas(std::map<Word, std::vector<Replica>>& sets, Word id, std::vector<Replica> replicas) {
  if (replicas.empty()) {
    sets.erase(id);
  } else {
    sets[id] = std::move(replicas);
  }
}

}  // namespace

struct Switch::State {
  State(std::string_view json, Word seed) : program(json), model(program, seed) {}

  Table& table(std::string_view name) { return find_named(program.tables, name, "table"); }

  Count& direct_counter(std::string_view name, const EntryKey& key) {
    if (!table(name).has_counters) fail("there is no direct counter in", name);
    return table(name).find(key).count;
  }

  Program program;
  V1Model model;
  std::uint64_t last_entry = 0;  // the program's own entries are all number 0
};

Switch::Switch(std::string_view json, std::uint64_t seed) : state_(std::make_unique<State>(json, seed)) {}
Switch::~Switch() = default;

const std::vector<Frame>& Switch::process(const Frame& in, std::uint64_t now_ns) {
  return state_->model.process(in, now_ns, nullptr);
}

const std::vector<Frame>& Switch::process(const Frame& in, std::uint64_t now_ns, Trace& trace) {
  trace = {};
  return state_->model.process(in, now_ns, &trace);
}

bool Switch::has_digests() const { return state_->model.has_digests(); }
std::vector<Digest> Switch::take_digests() { return state_->model.take_digests(); }

std::uint64_t Switch::write_entry(std::string_view table, const EntryKey& key, const ActionCall& call) {
  return state_->table(table).write(key, call, ++state_->last_entry);
}

bool Switch::delete_entry(std::string_view table, const EntryKey& key) { return state_->table(table).erase(key); }

void Switch::write_default(std::string_view table, const std::optional<ActionCall>& call) {
  state_->table(table).write_default(call);
}

std::vector<std::uint64_t> Switch::read_registers(std::string_view name) const {
  const Array& array = find_named(state_->program.register_arrays, name, "register");
  const Word* first = state_->program.registers.data() + array.first;
  return {first, first + array.size};
}

void Switch::write_register(std::string_view name, std::size_t index, std::uint64_t value) {
  const Array& array = find_named(state_->program.register_arrays, name, "register");
  if (value > low_bits(array.width)) fail("a value is wider than the cells of", array.name);
  state_->program.registers[cell(array, index)] = value;
}

std::vector<Count> Switch::read_counters(std::string_view name) const {
  const Array& array = find_named(state_->program.counter_arrays, name, "counter");
  const Count* first = state_->program.counters.data() + array.first;
  return {first, first + array.size};
}

void Switch::write_counter(std::string_view name, std::size_t index, Count count) {
  state_->program.counters[cell(find_named(state_->program.counter_arrays, name, "counter"), index)] = count;
}

Count Switch::read_direct_counter(std::string_view table, const EntryKey& key) const {
  return state_->direct_counter(table, key);
}

void Switch::write_direct_counter(std::string_view table, const EntryKey& key, Count count) {
  state_->direct_counter(table, key) = count;
}

void Switch::write_meter(std::string_view name, std::size_t index, const std::optional<MeterRates>& rates) {
  state_->program.meters[cell(find_named(state_->program.meter_arrays, name, "meter"), index)].configure(rates);
}

void Switch::write_direct_meter(std::string_view table, const EntryKey& key, const std::optional<MeterRates>& rates) {
  if (!state_->table(table).has_meters) fail("there is no direct meter in", table);
  state_->table(table).find(key).meter.configure(rates);
}

void Switch::write_multicast_group(std::uint32_t group, std::vector<Replica> replicas) {
  write_replicas(state_->model.groups, group, std::move(replicas));
}

void Switch::write_clone_session(std::uint32_t session, std::vector<Replica> replicas) {
  write_replicas(state_->model.clone_sessions, session, std::move(replicas));
}

}  // namespace p4qos::executor
