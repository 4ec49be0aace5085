#include "lab/connection.h"

#include <arpa/inet.h>
#include <linux/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace p4qos::lab {
namespace {

constexpr uint64_t kChunkBytes = 32768;

bool set(const Descriptor& socket, int level, int name, int value) {
  return setsockopt(socket.get(), level, name, &value, sizeof value) == 0;
}

bool set_tos(const Descriptor& socket, const TcpSettings& settings) {
  return settings.src.find(':') == std::string::npos ? set(socket, IPPROTO_IP, IP_TOS, settings.tos)
                                                     : set(socket, IPPROTO_IPV6, IPV6_TCLASS, settings.tos);
}

Descriptor open_socket(const Address& address) {
  return Descriptor(socket(address.storage.sin6_family, SOCK_STREAM | SOCK_NONBLOCK, 0));
}

}  // namespace

Address Address::of(const std::string& text, uint16_t port) {
  Address address;
  address.storage.sin6_port = htons(port);
  if (inet_pton(AF_INET6, text.c_str(), &address.storage.sin6_addr) == 1) {
    address.storage.sin6_family = AF_INET6;
  } else if (inet_pton(AF_INET, text.c_str(), &address.storage.sin6_flowinfo) == 1) {  // where sockaddr_in has it
    address.storage.sin6_family = AF_INET;
  } else {
    throw std::runtime_error("not an address: " + text);
  }
  return address;
}

Descriptor listen_on(Address address, const std::string& algorithm) {
  Descriptor socket = open_socket(address);
  check(socket.get(), "cannot open a TCP socket");
  set(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  setsockopt(socket.get(), IPPROTO_TCP, TCP_CONGESTION, algorithm.data(), algorithm.size());  // `open` reports failure
  check(bind(socket.get(), address.get(), sizeof address), "cannot bind a TCP port");
  check(listen(socket.get(), 4096), "cannot listen");
  return socket;
}

bool Connection::open(const TcpSettings& settings, Address local, Address remote) {
  Descriptor socket = open_socket(local);
  const std::string& algorithm = settings.algorithm;
  const bool opened = socket && set(socket, SOL_SOCKET, SO_REUSEADDR, 1) && set_tos(socket, settings) &&
                      set(socket, IPPROTO_TCP, TCP_MAXSEG, settings.mss) && set(socket, IPPROTO_TCP, TCP_NODELAY, 1) &&
                      set(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, settings.unsent_bytes) &&
                      setsockopt(socket.get(), IPPROTO_TCP, TCP_CONGESTION, algorithm.data(), algorithm.size()) == 0 &&
                      bind(socket.get(), local.get(), sizeof local) == 0 &&
                      (connect(socket.get(), remote.get(), sizeof remote) == 0 || errno == EINPROGRESS);
  if (opened) {
    sender_ = std::move(socket);
  } else {
    error_ = errno;
  }
  return opened;
}

void Connection::accept(Descriptor socket, const TcpSettings& settings) {
  receiver_ = std::move(socket);
  set_tos(receiver_, settings);
  expect();
}

void Connection::offer(uint64_t bytes) {
  offered_ += bytes;
  expect();
  write();
}

void Connection::write() {
  static const std::array<char, kChunkBytes> zeros{};
  while (sender_ && written_ < offered_) {
    const ssize_t count = send(sender_.get(), zeros.data(), std::min(kChunkBytes, offered_ - written_), MSG_NOSIGNAL);
    if (count < 0) {
      // A flow that the policy starves until it times out has still run.
      if (errno != EAGAIN && errno != ETIMEDOUT && errno != EPIPE) error_ = errno;
      return;
    }
    written_ += count;
  }
}

bool Connection::read() {
  if (!receiver_) return false;
  const ssize_t count = recv(receiver_.get(), nullptr, INT32_MAX, MSG_TRUNC);  // discards without copying
  if (count <= 0) return false;
  received_ += count;
  expect();
  return received_ == offered_;
}

/// Has the receiver woken once for each chunk, not for each segment, and exactly at the end of a transfer.
void Connection::expect() {
  const auto bytes = static_cast<int>(std::clamp<uint64_t>(offered_ - received_, 1, kChunkBytes));
  if (receiver_ && bytes != wake_bytes_) set(receiver_, SOL_SOCKET, SO_RCVLOWAT, wake_bytes_ = bytes);
}

void Connection::close(bool abort) {
  for (Descriptor* end : {&sender_, &receiver_}) {
    const linger reset{1, 0};
    if (abort && *end) setsockopt(end->get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    *end = Descriptor();
  }
}

TcpState Connection::state() const {
  tcp_info info{};
  socklen_t size = sizeof info;
  check(getsockopt(sender_.get(), IPPROTO_TCP, TCP_INFO, &info, &size), "cannot read a sender's state");
  return {info.tcpi_snd_cwnd, info.tcpi_rtt};
}

}  // namespace p4qos::lab
