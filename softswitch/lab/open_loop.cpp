#include "lab/open_loop.h"

#include <linux/filter.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>

#include "lab/frame.h"

namespace p4qos::lab {
namespace {

constexpr size_t kSinkSnapBytes = 96;
constexpr size_t kSinkSlots = 1U << 15U;
/// A packet that is later than this is left out: sent now, it would be part of a burst that nobody asked for.
constexpr Nanos kTooLate = 50 * kMillisecond;
/// If leaving packets out has not caught up after kHiccup, all are sent for kFlatOut to learn what pace can be kept.
constexpr Nanos kHiccup = 500 * kMillisecond;
constexpr Nanos kFlatOut = 500 * kMillisecond;

}  // namespace

bool OpenLoop::understand(Statement& line) {
  if (line.is("udp")) {
    Source& source = add_source(line);
    receiver_ = line.next<size_t>();
    std::vector<uint8_t> head = line.hex();
    source.timetable = generated(line.rest(), std::move(head), flows_, flows_.size(), run_.warmup);
    const Host& host = run_.hosts.at(receiver_);
    host.enter();
    sinks_.try_emplace(receiver_, std::vector{Way{host.device(), false}}, kSinkSnapBytes, kSinkSlots);
  } else if (line.is("flow")) {
    flows_.push_back({line.next<uint16_t>(), line.next<uint16_t>(), line.next<uint16_t>(), line.next<bool>()});
    mute(flows_.back().dport);
  } else if (line.is("replay")) {
    Source& source = add_source(line);
    source.timetable = replayed(line.next<std::string>());
  } else if (line.is("shortfall")) {
    most_shortfall_ = line.next<double>();
  } else {
    return false;
  }
  return true;
}

OpenLoop::Source& OpenLoop::add_source(Statement& line) {
  Source& source = sources_.emplace_back();
  source.number = line.next<size_t>();
  const Host& host = run_.hosts.at(line.next<size_t>());
  host.enter();
  source.outlet = open_outlet(host.device());
  return source;
}

/// A socket that takes the port and discards all, or the receiving host would answer with ICMP.
void OpenLoop::mute(uint16_t port) {
  Descriptor& mute = mutes_[{receiver_, port}];
  if (mute) return;
  run_.hosts.at(receiver_).enter();
  sockaddr_in6 any{AF_INET6, htons(port), 0, {}, 0};
  mute = Descriptor(socket(AF_INET6, SOCK_DGRAM, 0));
  if (!mute) {  // a kernel without IPv6; the two kinds of address start alike
    mute = Descriptor(check(socket(AF_INET, SOCK_DGRAM, 0), "cannot open a UDP socket"));
    any.sin6_family = AF_INET;
  }
  sock_filter discard{BPF_RET, 0, 0, 0};
  const sock_fprog program{1, &discard};
  check(set_option(mute, SOL_SOCKET, SO_ATTACH_FILTER, program), "cannot filter a socket");
  check(bind(mute.get(), reinterpret_cast<sockaddr*>(&any), sizeof any), "cannot bind a UDP port");
}

void OpenLoop::send() {
  prctl(PR_SET_TIMERSLACK, 1);
  for (Source& source : sources_) source.timetable->advance();
  const auto sooner = [](const Source& a, const Source& b) { return a.timetable->due < b.timetable->due; };
  Nanos behind_since = kNever;
  Nanos flat_out_from = kNever;  // by the timetable
  while (!sources_.empty() && !run_.abandoned) {
    Source& source = *std::min_element(sources_.begin(), sources_.end(), sooner);
    Timetable& next = *source.timetable;
    if (next.due == kNever) break;
    Nanos time = run_.elapsed();
    if (time < next.due) {
      const timespec due = to_timespec(run_.start + next.due);
      clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, nullptr);
      time = run_.elapsed();
      behind_since = flat_out_from = kNever;
    }
    const bool too_late = time - next.due > kTooLate;
    if (too_late) behind_since = std::min(behind_since, time);
    if (time - kHiccup > behind_since) flat_out_from = std::min(flat_out_from, next.due);
    const bool flat_out = flat_out_from != kNever;
    if (flat_out && time - behind_since > kHiccup + kFlatOut) {
      pace_ = seconds(next.due - flat_out_from) / seconds(kFlatOut);
      run_.abandoned = true;
      break;
    }
    if (source.due_bytes == 0) source.first_due = next.due;
    source.due_bytes += next.bytes;
    if ((flat_out || !too_late) && ::send(source.outlet.get(), next.frame(time), next.bytes, MSG_DONTWAIT) > 0) {
      source.sent_bytes += next.bytes;
    } else if (is_beyond_saving(source)) {
      run_.abandoned = true;
    }
    next.advance();
  }
}

/// If the source goes on at its rate so far. The first second says too little of that.
bool OpenLoop::is_beyond_saving(const Source& source) const {
  const Nanos so_far = source.timetable->due - source.first_due;
  if (so_far < kSecond) return false;
  const double in_the_end =
      static_cast<double>(source.due_bytes) * seconds(run_.duration - source.first_due) / seconds(so_far);
  return static_cast<double>(source.due_bytes - source.sent_bytes) > most_shortfall_ * in_the_end;
}

void OpenLoop::receive() {
  for (auto& [host, sink] : sinks_) {
    for (Sighting frame{}; sink.next(frame);) count(frame);
  }
}

void OpenLoop::count(const Sighting& frame) {
  const Headers headers = parse(frame.data, frame.captured);
  const size_t payload = headers.transport + kUdpBytes;
  if (headers.fields.proto != kUdp || !headers.fields.has_ports || payload + sizeof(Tag) > frame.captured) return;
  Tag tag{};
  std::memcpy(&tag, frame.data + payload, sizeof tag);
  if (tag.flow >= flows_.size()) return;
  UdpFlow& flow = flows_[tag.flow];
  if (flow.sport != headers.fields.sport || flow.dport != headers.fields.dport) return;
  const Nanos time_us = (frame.time - run_.start) / 1000;
  const Nanos age_us = static_cast<int32_t>(static_cast<uint32_t>(time_us) - tag.sent_us);
  if ((time_us - age_us) * 1000 < run_.warmup) return;
  ++flow.received;
  flow.payload_bytes += frame.length - payload;
  flow.delay_sum += age_us * 1000;
}

void OpenLoop::report() {
  for (const Source& source : sources_) {
    std::cout << "source " << source.number << ' ' << source.due_bytes << ' ' << source.sent_bytes << '\n';
  }
  uint64_t dropped = 0;
  for (auto& [host, sink] : sinks_) dropped += sink.dropped();
  std::cout << "sinks " << dropped << "\npace " << pace_ << '\n';
  for (const UdpFlow& flow : flows_) {
    if (!flow.reported) continue;
    std::cout << "udp " << flow.sent << ' ' << flow.received << ' ' << flow.payload_bytes << ' '
              << seconds(flow.delay_sum) << '\n';
  }
}

}  // namespace p4qos::lab
