// One connection of the kernel's TCP, with both of its ends.
#pragma once

#include <netinet/in.h>

#include <string>

#include "lab/host.h"

namespace p4qos::lab {

/// An IPv4 or IPv6 address and port.
struct Address {
  sockaddr_in6 storage{};

  static Address of(const std::string& text, uint16_t port);
  [[nodiscard]] sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  [[nodiscard]] std::string key() const { return {reinterpret_cast<const char*>(&storage), sizeof storage}; }
};

/// What the connections of one source have in common.
struct TcpSettings {
  size_t from = 0;
  size_t to = 0;
  std::string src;
  std::string dst;
  int tos = 0;
  bool ecn = false;
  std::string algorithm;
  int mss = 0;
  int unsent_bytes = 0;  // kept ready in the socket
};

struct TcpState {
  uint32_t window_segments = 0;
  uint32_t rtt_us = 0;
};

class Connection {
 public:
  static constexpr uint64_t kEndless = UINT64_MAX / 2;

  /// Starts the handshake. The calling thread must be in the sending host. False, with `error` set, on failure.
  bool open(const TcpSettings& settings, Address local, Address remote);
  void accept(Descriptor socket, const TcpSettings& settings);
  /// Adds to what is to be transferred.
  void offer(uint64_t bytes);
  void write();
  /// True if this has completed all that was offered.
  bool read();
  /// With `abort`, nothing that is still unsent goes out.
  void close(bool abort);
  /// The sender's.
  [[nodiscard]] TcpState state() const;

  [[nodiscard]] int sender() const { return sender_.get(); }
  [[nodiscard]] int receiver() const { return receiver_.get(); }
  [[nodiscard]] uint64_t received() const { return received_; }
  [[nodiscard]] int error() const { return error_; }

 private:
  void expect();

  Descriptor sender_;
  Descriptor receiver_;
  uint64_t offered_ = 0;
  uint64_t written_ = 0;
  uint64_t received_ = 0;
  int wake_bytes_ = 1;
  int error_ = 0;
};

/// The receiver takes the sender's algorithm, because DCTCP needs its own way of echoing marks.
Descriptor listen_on(Address address, const std::string& algorithm);

}  // namespace p4qos::lab
