// Sends a capture's frames through the executor for `p4qos classify`, with no Python between them.
#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "executor/switch.h"
#include "lab/frame.h"

namespace nb = nanobind;
using namespace nb::literals;
using p4qos::executor::Switch;

namespace {

constexpr std::uint32_t kEnhancedPacket = 6;
constexpr std::uint32_t kLongestFrame = 1 << 19;

struct Record {
  std::size_t size;   // in the file
  std::size_t start;  // of the frame
  std::uint32_t captured, length;
};

std::uint32_t word(const std::uint8_t* at) {
  std::uint32_t value = 0;
  std::memcpy(&value, at, sizeof value);
  return value;
}

// These two give nothing unless a whole and sound record starts at `at`.
std::optional<Record> pcap_record(const std::uint8_t* at, std::size_t left) {
  if (left < 16 || word(at + 8) > left - 16) return std::nullopt;
  return Record{16 + std::size_t{word(at + 8)}, 16, word(at + 8), word(at + 12)};
}

std::optional<Record> pcapng_record(const std::uint8_t* at, std::size_t left, std::uint32_t interfaces) {
  if (left < 32 || word(at) != kEnhancedPacket || word(at + 8) >= interfaces) return std::nullopt;
  const std::uint32_t size = word(at + 4);
  if (size < 32 || size > left || word(at + size - 4) != size || word(at + 20) > size - 32) return std::nullopt;
  return Record{size, 28, word(at + 20), word(at + 24)};
}

class Feeder {
 public:
  Feeder(Switch& program, std::uint32_t port, const nb::bytes& destination, std::size_t head_bytes)
      : program_(program), port_(port), destination_(destination.c_str(), destination.size()), head_(head_bytes) {}

  void send(const nb::bytes& frame, std::uint32_t length) {
    process(static_cast<const std::uint8_t*>(frame.data()), frame.size(), length);
  }

  // Stops before anything unusual, which is for the reader in _packets/capture.py, and before `bytes` passes
  // `most_bytes`. Returns the bytes and the records that it took.
  std::pair<std::size_t, std::size_t> send_records(const nb::bytes& data, std::uint32_t interfaces,
                                                   std::uint64_t most_bytes) {
    const auto* first = static_cast<const std::uint8_t*>(data.data());
    std::size_t taken = 0;
    for (std::size_t records = 0;; ++records) {
      const std::size_t left = data.size() - taken;
      const auto record =
          interfaces == 0 ? pcap_record(first + taken, left) : pcapng_record(first + taken, left, interfaces);
      if (!record || record->captured > record->length || record->length > kLongestFrame ||
          bytes + record->length > most_bytes) {
        return {taken, records};
      }
      process(first + taken + record->start, record->captured, record->length);
      taken += record->size;
    }
  }

  std::uint64_t packets = 0, bytes = 0, cut_packets = 0;
  std::array<std::uint64_t, p4qos::lab::kUnreadKinds> unread_packets{};

 private:
  void process(const std::uint8_t* frame, std::size_t captured, std::uint32_t length) {
    const std::size_t size = std::min<std::size_t>(length, head_.size());
    const std::size_t known = std::min(captured, size);
    std::fill_n(std::copy_n(frame, known, head_.begin()), size - known, 0);
    const auto padded = p4qos::lab::parse(head_.data(), size);
    ++unread_packets.at(static_cast<std::size_t>(padded.unread));
    if (known < size) {
      const auto seen = p4qos::lab::parse(head_.data(), known).fields;
      // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): Fields has no padding
      cut_packets += std::memcmp(&seen, &padded.fields, sizeof seen) != 0 ? 1 : 0;
    }
    std::copy_n(destination_.begin(), std::min(destination_.size(), size), head_.begin());
    program_.process({port_, head_.data(), size, length}, 0);
    ++packets;
    bytes += length;
  }

  Switch& program_;
  std::uint32_t port_;
  std::string destination_;
  std::vector<std::uint8_t> head_;
};

}  // namespace

void bind_feeder(nb::module_& module) {
  nb::class_<Feeder>(module, "Feeder")
      .def(nb::init<Switch&, std::uint32_t, const nb::bytes&, std::size_t>(), "switch"_a, "port"_a, "destination"_a,
           "head_bytes"_a, nb::keep_alive<1, 2>())
      .def("send", &Feeder::send, "frame"_a, "length"_a)
      .def("send_records", &Feeder::send_records, "data"_a, "interfaces"_a, "most_bytes"_a)
      .def_rw("packets", &Feeder::packets)
      .def_rw("total_bytes", &Feeder::bytes)
      .def_ro("cut_packets", &Feeder::cut_packets)
      .def_ro("unread_packets", &Feeder::unread_packets);
}
