#include "embedded/forwarder.h"

#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <array>
#include <limits>

namespace p4qos::embedded {
namespace {

constexpr std::size_t kNoPort = std::numeric_limits<std::size_t>::max();
constexpr int kTurnFrames = 32;  // so a flooded port holds up the others, loop ports among them, for this many at most
constexpr std::size_t kMaxPacketIns = 1024;

// Being woken for each frame costs more than forwarding it. So while frames are dense, the thread takes short naps
// and serves what has gathered, as a network card moderates its interrupts.
class Moderation {
 public:
  static constexpr std::chrono::microseconds kNap{150};

  void count(int frames) { frames_ += frames; }

  bool is_dense() {
    const auto now = std::chrono::steady_clock::now();
    if (now - since_ >= kWindow) {
      dense_ = (now - since_) < frames_ * kDenseGap;
      since_ = now;
      frames_ = 0;
    }
    return dense_;
  }

 private:
  static constexpr std::chrono::milliseconds kWindow{2};
  static constexpr std::chrono::microseconds kDenseGap{75};

  std::chrono::steady_clock::time_point since_;
  std::int64_t frames_ = 0;
  bool dense_ = false;
};

int make_event() { return check(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), "eventfd"); }

void drain(const Descriptor& event) {
  eventfd_t count = 0;
  eventfd_read(event.get(), &count);
}

void watch(const Descriptor& epoll, int fd, Port* port) {
  epoll_event event{};
  event.events = EPOLLIN;
  event.data.ptr = port;
  check(epoll_ctl(epoll.get(), EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
}

}  // namespace

Forwarder::Forwarder(const std::vector<std::pair<std::uint32_t, std::string>>& interfaces, std::uint32_t cpu_port)
    : cpu_port_(cpu_port),
      epoll_(check(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")),
      stop_event_(make_event()),
      event_(make_event()),
      control_outbox_(interfaces.size()) {
  watch(epoll_, stop_event_.get(), nullptr);
  for (const auto& [number, interface] : interfaces) {
    if (number >= positions_.size()) positions_.resize(std::size_t{number} + 1, kNoPort);
    positions_[number] = ports_.size();
    ports_.push_back(std::make_unique<Port>(number, interface));
    watch(epoll_, ports_.back()->fd(), ports_.back().get());
  }
  load(nullptr);
}

Forwarder::~Forwarder() { stop(); }

void Forwarder::load(executor::Switch* next) {
  stop();
  switch_ = next;
  packet_ins_.clear();
  thread_ = std::thread(&Forwarder::run, this);
}

void Forwarder::stop() {
  if (!thread_.joinable()) return;
  stopping_ = true;
  eventfd_write(stop_event_.get(), 1);
  thread_.join();
  drain(stop_event_);
  stopping_ = false;
}

void Forwarder::run() {
  pthread_setname_np(pthread_self(), "forward");
  Outbox outbox(ports_.size());
  Moderation moderation;
  while (!stopping_) {
    bool idle = true;
    for (const auto& port : ports_) {
      if (!port->has_frame()) continue;
      moderation.count(serve(*port, outbox));
      flush(outbox);
      idle = false;
    }
    if (!idle) continue;
    if (moderation.is_dense()) {
      std::this_thread::sleep_for(Moderation::kNap);
    } else {
      wait();
    }
  }
}

void Forwarder::wait() {
  std::array<epoll_event, 16> events;
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), -1);
  for (int i = 0; i < count; ++i) {
    const auto* port = static_cast<const Port*>(events[i].data.ptr);
    if (port != nullptr && (events[i].events & EPOLLERR) != 0) port->clear_error();
  }
}

// Returns how many frames it took.
int Forwarder::serve(Port& port, Outbox& outbox) {
  std::unique_lock<std::mutex> lock;
  if (switch_ != nullptr) lock = std::unique_lock(switch_->mutex());
  bool for_controller = false;
  int served = 0;
  for (; served < kTurnFrames && port.has_frame(); ++served) {
    const auto frame = port.frame();
    if (frame && switch_ != nullptr) for_controller |= process(*frame, outbox);
    port.release();
  }
  if (switch_ == nullptr) return served;
  for_controller |= switch_->has_digests();
  lock.unlock();
  if (for_controller && !event_pending_.exchange(true)) eventfd_write(event_.get(), 1);
  return served;
}

// The switch's mutex is held, so the clock that the program sees never runs backwards. True if a packet-in was left.
bool Forwarder::process(const executor::Frame& frame, Outbox& outbox) {
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now() - started_;
  bool packet_in = false;
  for (const executor::Frame& out : switch_->process(frame, now.count())) {
    if (out.port == cpu_port_) {
      const std::scoped_lock lock(packet_ins_mutex_);
      // The answer to a packet-out is taken at once, so a flood from the ports must not crowd it out.
      if (packet_ins_.size() < kMaxPacketIns || frame.port == cpu_port_) {
        packet_ins_.emplace_back(reinterpret_cast<const char*>(out.data), out.size);
        packet_in = true;
      } else {
        ++packet_ins_dropped_;
      }
    } else if (out.port < positions_.size() && positions_[out.port] != kNoPort) {
      outbox[positions_[out.port]].add(out);
    }
  }
  return packet_in;
}

void Forwarder::flush(Outbox& outbox) {
  for (std::size_t i = 0; i < ports_.size(); ++i) {
    if (!outbox[i].sizes.empty()) ports_[i]->send(outbox[i]);
  }
}

void Forwarder::packet_out(std::string_view frame) {
  if (switch_ == nullptr) return;
  {
    const std::scoped_lock lock(switch_->mutex());
    const auto* data = reinterpret_cast<const std::uint8_t*>(frame.data());
    process({cpu_port_, data, frame.size(), frame.size()}, control_outbox_);
  }
  flush(control_outbox_);
}

std::vector<std::string> Forwarder::take_packet_ins() {
  const std::scoped_lock lock(packet_ins_mutex_);
  return std::exchange(packet_ins_, {});
}

void Forwarder::clear_event() {
  drain(event_);
  event_pending_ = false;
}

std::vector<std::pair<std::uint32_t, PortStatistics>> Forwarder::statistics() {
  std::vector<std::pair<std::uint32_t, PortStatistics>> all;
  all.reserve(ports_.size());
  for (const auto& port : ports_) all.emplace_back(port->number(), port->statistics());
  return all;
}

}  // namespace p4qos::embedded
