#include "lab/green_flows.h"

#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

namespace p4qos::lab {
namespace {

constexpr Nanos kLongestWait = 100 * kMillisecond;
constexpr size_t kMostPayloadBytes = 1500;
constexpr unsigned kEcnBits = 3;
constexpr int kSinkBufferBytes = 1 << 22;

/// Starts every packet, and is the whole of its acknowledgement. It fits the shortest frame.
struct Note {
  uint32_t flow : 31;
  uint32_t congested : 1;
  uint32_t sent_us;
  uint64_t number;
};
static_assert(sizeof(Note) == traffic::kGreenNoteBytes);

bool is_ipv6(const Address& address) { return address.storage.sin6_family == AF_INET6; }

void set(const Descriptor& socket, int level, int name, int value) {
  check(setsockopt(socket.get(), level, name, &value, sizeof value), "cannot set up a UDP socket");
}

Descriptor open_socket(const Address& address) {
  return Descriptor(
      check(socket(address.storage.sin6_family, SOCK_DGRAM | SOCK_NONBLOCK, 0), "cannot open a UDP socket"));
}

Descriptor open_sink(Address address) {
  Descriptor sink = open_socket(address);
  set(sink, is_ipv6(address) ? IPPROTO_IPV6 : IPPROTO_IP, is_ipv6(address) ? IPV6_RECVTCLASS : IP_RECVTOS, 1);
  set(sink, SOL_SOCKET, SO_RCVBUF, kSinkBufferBytes);
  check(bind(sink.get(), address.get(), sizeof address), "cannot bind a green source's dport, which must be its own");
  return sink;
}

/// The one control message is a byte for IPv4 and an int for IPv6.
bool is_congested(msghdr& message) {
  const cmsghdr* control = CMSG_FIRSTHDR(&message);
  if (control == nullptr) return false;
  unsigned tos = *CMSG_DATA(control);
  if (control->cmsg_level == IPPROTO_IPV6) std::memcpy(&tos, CMSG_DATA(control), sizeof tos);
  return (tos & kEcnBits) == kEcnBits;
}

}  // namespace

GreenFlows::GreenFlows(Run& run) : run_(run), poller_(check(epoll_create1(0), "cannot make a poller")) {}

bool GreenFlows::understand(Statement& line) {
  if (!line.is("green")) return false;
  const Host& from = run_.hosts.at(line.next<size_t>());
  const Host& to = run_.hosts.at(line.next<size_t>());
  const auto src = line.next<std::string>();
  const auto dst = line.next<std::string>();
  const int tos = line.next<int>();
  Address local = Address::of(src, line.next<uint16_t>());
  Address remote = Address::of(dst, line.next<uint16_t>());
  const size_t index = flows_.size();
  Flow& flow = flows_.emplace_back();
  flow.timer = nanos(line.next<double>());
  flow.stop = nanos(line.next<double>());
  flow.draws = traffic::Draws(line.next<uint64_t>());
  std::istringstream sizes(line.rest());
  for (traffic::Size size{}; sizes >> size.bytes >> size.share;) flow.sizes.push_back(size);
  if (flow.sizes.empty()) throw line.unknown();

  if (Descriptor& sink = sinks_[remote.key()]; !sink) {
    to.enter();
    sink = open_sink(remote);
    watch(sink.get(), true, sink.get());
  }
  from.enter();
  flow.socket = open_socket(local);
  set(flow.socket, is_ipv6(local) ? IPPROTO_IPV6 : IPPROTO_IP, is_ipv6(local) ? IPV6_TCLASS : IP_TOS, tos);
  if (bind(flow.socket.get(), local.get(), sizeof local) < 0 ||
      connect(flow.socket.get(), remote.get(), sizeof remote) < 0) {
    flow.error = errno;
    return true;
  }
  watch(flow.socket.get(), false, index);
  timers_.emplace(flow.timer, index);
  return true;
}

void GreenFlows::watch(int fd, bool is_sink, size_t index) {
  epoll_event event{EPOLLIN, {}};
  event.data.u64 = index << 1U | static_cast<unsigned>(is_sink);
  check(epoll_ctl(poller_.get(), EPOLL_CTL_ADD, fd, &event), "cannot watch a socket");
}

void GreenFlows::serve() {
  if (flows_.empty()) return;
  prctl(PR_SET_TIMERSLACK, 1);
  std::array<epoll_event, 64> events{};
  for (Nanos time = run_.elapsed(); time < run_.duration && !run_.abandoned; time = run_.elapsed()) {
    while (!timers_.empty() && timers_.begin()->first <= time) send(timers_.begin()->second);
    const Nanos next = std::min(run_.duration, timers_.empty() ? kNever : timers_.begin()->first);
    const timespec wait = to_timespec(std::clamp<Nanos>(next - run_.elapsed(), 0, kLongestWait));
    pollfd any{poller_.get(), POLLIN, 0};
    if (ppoll(&any, 1, &wait, nullptr) <= 0) continue;  // epoll_wait's own timeout counts whole milliseconds
    const int count = epoll_wait(poller_.get(), events.data(), events.size(), 0);
    for (int i = 0; i < count; ++i) {
      const size_t index = events[i].data.u64 >> 1U;
      (events[i].data.u64 & 1U) != 0 ? answer(static_cast<int>(index)) : read_acknowledgements(index);
    }
  }
}

/// Sends what is due, and sets the flow's timer again.
void GreenFlows::send(size_t index) {
  Flow& flow = flows_[index];
  timers_.erase({flow.timer, index});
  const Nanos time = run_.elapsed();
  if (time >= flow.stop) return;
  if (uint64_t number = 0; flow.sender.take(time, number)) {
    const Note note{static_cast<uint32_t>(index), 0, static_cast<uint32_t>(time / 1000), number};
    std::array<uint8_t, kMostPayloadBytes> payload{};
    std::memcpy(payload.data(), &note, sizeof note);
    const size_t bytes = std::clamp<size_t>(flow.draws.size(flow.sizes), sizeof note, kMostPayloadBytes);
    flow.started |= ::send(flow.socket.get(), payload.data(), bytes, 0) > 0;
  }
  flow.timer = flow.sender.due();
  timers_.emplace(flow.timer, index);
}

void GreenFlows::answer(int sink) {
  Note note{};
  Address peer;
  iovec start{&note, sizeof note};
  alignas(cmsghdr) std::array<uint8_t, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{peer.get(), sizeof peer, &start, 1, control.data(), control.size(), 0};
  const ssize_t bytes = recvmsg(sink, &message, MSG_TRUNC);
  if (bytes < static_cast<ssize_t>(sizeof note) || note.flow >= flows_.size()) return;
  if (run_.elapsed() >= run_.warmup) flows_[note.flow].received_bytes += bytes;
  note.congested = is_congested(message) ? 1 : 0;
  sendto(sink, &note, sizeof note, 0, peer.get(), message.msg_namelen);
}

void GreenFlows::read_acknowledgements(size_t index) {
  Flow& flow = flows_[index];
  for (Note note{}; recv(flow.socket.get(), &note, sizeof note, 0) == sizeof note;) {
    const Nanos time = run_.elapsed();
    const Nanos age_us = static_cast<uint32_t>(time / 1000) - note.sent_us;
    flow.sender.acknowledge(note.number, time - age_us * 1000, note.congested != 0, time);
  }
  if (flow.started) send(index);
}

void GreenFlows::report() {
  for (const Flow& flow : flows_) {
    std::cout << "green " << flow.started << ' ' << flow.error << ' ' << flow.received_bytes << '\n';
  }
}

}  // namespace p4qos::lab
