// Runs a v1model program from p4c's BMv2 JSON, as simple_switch would with queues that never fill.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace p4qos::executor {

// A program or a control call that cannot be used. The text names the construct.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The first `size` bytes of a frame that is `wire_size` bytes long. The rest is payload that the program never sees,
// but that lengths, meters and counters include.
struct Frame {
  std::uint32_t port = 0;
  const std::uint8_t* data = nullptr;
  std::size_t size = 0;
  std::size_t wire_size = 0;
};

// An unsigned number of any width, least significant word first.
using Number = std::vector<std::uint64_t>;
using NamedNumbers = std::vector<std::pair<std::string, Number>>;

struct FieldMatch {
  std::string field;
  Number value;
  std::optional<Number> extent;  // ternary: the mask; lpm: the prefix length; range: the upper end
};

struct EntryKey {
  std::vector<FieldMatch> match;  // a field that is left out matches anything
  std::int64_t priority = 0;      // the highest wins, as in P4Runtime
};

struct ActionCall {
  std::string action;
  NamedNumbers params;
};

struct Count {
  std::uint64_t packets = 0;
  std::uint64_t bytes = 0;
};

// In bytes or packets, as the meter was declared.
struct MeterRates {
  double committed_per_s = 0;
  std::uint64_t committed_burst = 0;
  double peak_per_s = 0;
  std::uint64_t peak_burst = 0;
};

struct Replica {
  std::uint32_t port = 0;
  std::uint32_t instance = 0;
};

struct Digest {
  std::string name;
  std::vector<Number> values;
};

// What happened to a packet in its first pass through the parser and ingress.
struct Trace {
  struct Header {
    std::string name;
    NamedNumbers fields;
  };
  struct Lookup {
    std::string table;
    std::optional<std::uint64_t> entry;  // what write_entry returned; none on a miss
    ActionCall call;
  };
  std::vector<Header> headers;  // as the parser extracted them, in order
  std::string parser_error;
  std::vector<Lookup> lookups;
  NamedNumbers metadata;  // at the end of ingress, as "instance.field"
};

// An object is named in full, or by any unique end of its name that follows a dot.
class Switch {
 public:
  explicit Switch(std::string_view json, std::uint64_t seed = 0);
  Switch(const Switch&) = delete;
  Switch& operator=(const Switch&) = delete;
  ~Switch();

  // The frames that leave, valid until the next call. `in` may be one of the previous call's frames.
  const std::vector<Frame>& process(const Frame& in, std::uint64_t now_ns);
  // The same, with the same effect on the switch's state, but slower.
  const std::vector<Frame>& process(const Frame& in, std::uint64_t now_ns, Trace& trace);

  // Digests wait in a bounded queue, and later ones are lost when it is full. Repeats are not filtered.
  [[nodiscard]] bool has_digests() const;
  std::vector<Digest> take_digests();

  // Inserts the entry or replaces the action of the one with its key, and returns a number that identifies it.
  std::uint64_t write_entry(std::string_view table, const EntryKey& key, const ActionCall& call);
  bool delete_entry(std::string_view table, const EntryKey& key);
  // Without a call, restores the program's own default.
  void write_default(std::string_view table, const std::optional<ActionCall>& call);

  [[nodiscard]] std::vector<std::uint64_t> read_registers(std::string_view name) const;
  void write_register(std::string_view name, std::size_t index, std::uint64_t value);
  [[nodiscard]] std::vector<Count> read_counters(std::string_view name) const;
  void write_counter(std::string_view name, std::size_t index, Count count);
  [[nodiscard]] Count read_direct_counter(std::string_view table, const EntryKey& key) const;
  void write_direct_counter(std::string_view table, const EntryKey& key, Count count);
  // Fills the buckets, as BMv2 does. A meter without rates marks everything green.
  void write_meter(std::string_view name, std::size_t index, const std::optional<MeterRates>& rates);
  void write_direct_meter(std::string_view table, const EntryKey& key, const std::optional<MeterRates>& rates);

  // An empty list removes the group or session.
  void write_multicast_group(std::uint32_t group, std::vector<Replica> replicas);
  void write_clone_session(std::uint32_t session, std::vector<Replica> replicas);

  // No method locks. The Python methods hold this mutex, and so must a thread that forwards beside them.
  [[nodiscard]] std::mutex& mutex() const { return mutex_; }

 private:
  struct State;
  std::unique_ptr<State> state_;
  mutable std::mutex mutex_;
};

}  // namespace p4qos::executor
