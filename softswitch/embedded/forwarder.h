// A thread that moves frames between network interfaces and the executor.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "embedded/port.h"
#include "executor/switch.h"

namespace p4qos::embedded {

// The methods are for one control thread, which the forwarding thread never waits for beyond one call.
class Forwarder {
 public:
  Forwarder(const std::vector<std::pair<std::uint32_t, std::string>>& interfaces, std::uint32_t cpu_port);
  Forwarder(const Forwarder&) = delete;
  Forwarder& operator=(const Forwarder&) = delete;
  ~Forwarder();

  // Forwards with this switch from now on; with none, frames are discarded. It must live until the next call.
  void load(executor::Switch* next);

  // Runs a frame from the CPU port on the caller's thread, so that a probe does not wait behind traffic.
  void packet_out(std::string_view frame);
  std::vector<std::string> take_packet_ins();
  // Readable when the forwarding thread has left packet-ins or digests. `clear_event` comes before taking them.
  [[nodiscard]] int event_fd() const { return event_.get(); }
  void clear_event();

  std::vector<std::pair<std::uint32_t, PortStatistics>> statistics();
  [[nodiscard]] std::uint64_t packet_ins_dropped() const { return packet_ins_dropped_; }

 private:
  using Outbox = std::vector<Batch>;  // one for each port

  void run();
  void stop();
  void wait();
  int serve(Port& port, Outbox& outbox);
  bool process(const executor::Frame& frame, Outbox& outbox);
  void flush(Outbox& outbox);

  const std::uint32_t cpu_port_;
  const std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  Descriptor epoll_, stop_event_, event_;
  std::vector<std::unique_ptr<Port>> ports_;
  std::vector<std::size_t> positions_;  // in `ports_`, by port number
  executor::Switch* switch_ = nullptr;  // changes only while the thread is stopped
  Outbox control_outbox_;

  std::mutex packet_ins_mutex_;
  std::vector<std::string> packet_ins_;
  std::atomic<std::uint64_t> packet_ins_dropped_{0};
  std::atomic<bool> event_pending_{false}, stopping_{false};
  std::thread thread_;
};

}  // namespace p4qos::embedded
