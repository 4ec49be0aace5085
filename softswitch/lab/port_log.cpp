#include "lab/port_log.h"

#include <algorithm>
#include <cstring>

#include "traffic/arrivals.h"

namespace p4qos::lab {
namespace {

/// A packet that has not come out of a pass after this long was dropped in it.
constexpr Nanos kLongestPass = kSecond;
/// Of two identical frames in a pass, the first is taken for dropped once it is this old.
constexpr Nanos kUsualPass = 2 * kMillisecond;

}  // namespace

uint64_t identity(const uint8_t* frame, size_t captured, size_t length, const Headers& headers) {
  std::array<uint64_t, 12> words{};
  auto* bytes = reinterpret_cast<uint8_t*>(words.data());
  std::memcpy(bytes, frame + headers.network, std::min(sizeof words, captured - headers.network));
  // Leave out the traffic class, the hop count and the header's checksum.
  if (headers.fields.version == 4) bytes[1] = bytes[8] = bytes[10] = bytes[11] = 0;
  if (headers.fields.version == 6) bytes[0] = bytes[1] = bytes[7] = 0;
  uint64_t hash = length - headers.network;
  for (const uint64_t word : words) hash = traffic::Random::mix(hash ^ word);
  return hash;
}

void PortLog::arrived(uint64_t identity, uint64_t journey, Nanos time, size_t length, const Headers& headers) {
  last_arrival_ = std::max(last_arrival_, time);  // two cores may reach the ring out of turn
  Record record;
  record.times.fill(last_arrival_);
  record.journey = journey;
  record.bytes = static_cast<uint32_t>(length);
  record.managed = managed_;
  record.fields = headers.fields;
  waiting_[kArrived].emplace(identity, first_serial_ + packets_.size());
  packets_.push_back({record, identity, 0, headers.congested});
}

void PortLog::queued(uint64_t identity, uint64_t stamp, Nanos time, uint8_t queue, bool moved) {
  if (Packet* packet = advance(identity, identity ^ stamp, kArrived, kQueued, time)) {
    packet->queue = queue;
    packet->record.moved = moved;
  }
}

void PortLog::returned(uint64_t identity, uint64_t stamp, Nanos time) {
  if (Packet* packet = advance(identity ^ stamp, identity, kQueued, kReturned, time)) {
    served_up_to_[packet->queue] = std::max(served_up_to_[packet->queue], packet->record.times[kQueued]);
  }
}

void PortLog::sent(uint64_t identity, Nanos time, bool congested) {
  Packet* packet = advance(identity, identity, kReturned, kSent, time);
  // A user's program may skip the loop.
  if (packet == nullptr) packet = advance(identity, identity, kArrived, kSent, time);
  if (packet != nullptr) packet->record.marked = congested && !packet->came_congested;
}

PortLog::Packet* PortLog::advance(uint64_t identity, uint64_t next_identity, Stage from, Stage to, Nanos time) {
  auto& waiting = waiting_[from];
  auto found = waiting.lower_bound({identity, 0});
  const auto is_same = [&](auto entry) { return entry != waiting.end() && entry->first == identity; };
  const auto packet_of = [&](auto entry) { return &packets_[entry->second - first_serial_]; };
  if (!is_same(found)) return nullptr;
  while (from != kQueued && is_same(std::next(found)) && time - packet_of(found)->record.times[from] > kUsualPass) {
    found = waiting.erase(found);
  }
  Packet* packet = packet_of(found);
  auto entry = waiting.extract(found);
  entry.value().first = packet->identity = next_identity;
  if (to != kSent) waiting_[to].insert(std::move(entry));
  Record& record = packet->record;
  record.stage = to;
  std::fill(record.times.begin() + to, record.times.end(), std::max(time, record.times[from]));
  return packet;
}

bool PortLog::settled(const Packet& packet, Nanos time) const {
  const Stage stage = packet.record.stage;
  // A queue may starve for the whole run. Its packet is lost only if much later ones have overtaken it.
  if (stage == kQueued && time != kNever) return served_up_to_[packet.queue] - packet.record.times[stage] > overtaking_;
  return stage == kSent || time - packet.record.times[stage] > kLongestPass;
}

void PortLog::settle(Nanos time, std::string& output) {
  for (; !packets_.empty() && settled(packets_.front(), time); packets_.pop_front(), ++first_serial_) {
    const Packet& packet = packets_.front();
    if (packet.record.stage != kSent) waiting_[packet.record.stage].erase({packet.identity, first_serial_});
    output.append(reinterpret_cast<const char*>(&packet.record), sizeof(Record));
  }
}

}  // namespace p4qos::lab
