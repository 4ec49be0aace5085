#include "lab/tcp_flows.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>

namespace p4qos::lab {
namespace {

constexpr Nanos kLongestWait = 100 * kMillisecond;

/// ECN has no socket option. The kernel reads this setting of the thread's namespace when it sends a SYN.
void ask_for_ecn(bool ask) {
  const Descriptor setting(check(open("/proc/sys/net/ipv4/tcp_ecn", O_WRONLY), "cannot open tcp_ecn"));
  check(write(setting.get(), ask ? "1" : "2", 1), "cannot set tcp_ecn");  // 2 still agrees when asked
}

}  // namespace

TcpFlows::TcpFlows(Run& run) : run_(run), poller_(check(epoll_create1(0), "cannot make a poller")) {}

bool TcpFlows::understand(Statement& line) {
  if (line.is("tcp")) {
    settings_.push_back({line.next<size_t>(), line.next<size_t>(), line.next<std::string>(), line.next<std::string>(),
                         line.next<int>(), line.next<bool>(), line.next<std::string>(), line.next<int>(),
                         line.next<int>()});
  } else if (line.is("greedy")) {
    add_flow(line, Pattern::kGreedy);
  } else if (line.is("transfer")) {
    add_flow(line, Pattern::kTransfer);
  } else if (line.is("bursts")) {
    add_flow(line, Pattern::kBursts);
  } else if (line.is("sample")) {
    sample_interval_ = nanos(line.next<double>());
    timers_.emplace(sample_interval_, Timer::kSample, 0);
  } else {
    return false;
  }
  return true;
}

void TcpFlows::add_flow(Statement& line, Pattern pattern) {
  const size_t index = flows_.size();
  Flow& flow = flows_.emplace_back();
  flow.pattern = pattern;
  flow.settings = settings_.size() - 1;
  const TcpSettings& settings = settings_.at(flow.settings);
  flow.local = Address::of(settings.src, line.next<uint16_t>());
  flow.remote = Address::of(settings.dst, line.next<uint16_t>());
  flow.start = nanos(line.next<double>());
  timers_.emplace(flow.start, Timer::kStart, index);
  timers_.emplace(std::max(flow.start + 1, nanos(line.next<double>())), Timer::kStop, index);
  if (pattern != Pattern::kGreedy) flow.bytes = line.next<double>();
  if (pattern == Pattern::kBursts) {
    flow.pause_s = line.next<double>();
    flow.pause_shape = line.next<double>();
    flow.draws = traffic::Draws(line.next<uint64_t>());
  }
  const auto [listener, is_new] = listener_at_.try_emplace(flow.remote.key(), listeners_.size());
  flow.listener = listener->second;
  if (is_new) {
    run_.hosts.at(settings.to).enter();
    listeners_.push_back(listen_on(flow.remote, settings.algorithm));
    watch(listeners_.back().get(), Ready::kListener, flow.listener);
  }
}

void TcpFlows::watch(int fd, Ready kind, size_t index) {
  epoll_event event{(kind == Ready::kSender ? EPOLLOUT : EPOLLIN) | EPOLLET, {}};
  event.data.u64 = index << 8U | static_cast<uint8_t>(kind);
  check(epoll_ctl(poller_.get(), EPOLL_CTL_ADD, fd, &event), "cannot watch a socket");
}

void TcpFlows::serve() {
  timers_.emplace(run_.warmup, Timer::kWarm, 0);
  std::array<epoll_event, 64> events{};
  for (Nanos time = run_.elapsed(); time < run_.duration && !run_.abandoned; time = run_.elapsed()) {
    while (!timers_.empty() && std::get<Nanos>(timers_.top()) <= time) {
      const auto [due, timer, index] = timers_.top();
      timers_.pop();
      on_timer(timer, index);
    }
    const Nanos next = std::min(run_.duration, timers_.empty() ? kNever : std::get<Nanos>(timers_.top()));
    const Nanos wait = std::clamp<Nanos>(next - run_.elapsed(), 0, kLongestWait);
    const int count = epoll_wait(poller_.get(), events.data(), events.size(),
                                 static_cast<int>((wait + kMillisecond - 1) / kMillisecond));
    for (int i = 0; i < count; ++i) {
      const size_t index = events[i].data.u64 >> 8U;
      switch (static_cast<Ready>(events[i].data.u64 & 0xFFU)) {
        case Ready::kListener: accept(index); break;
        case Ready::kSender: flows_[index].connection.write(); break;
        case Ready::kReceiver: receive(index); break;
      }
    }
  }
  for (size_t index = 0; index < flows_.size(); ++index) on_timer(Timer::kStop, index);
}

void TcpFlows::on_timer(Timer timer, size_t index) {
  switch (timer) {
    case Timer::kStart: start(index); break;
    case Timer::kBurst: flows_[index].connection.offer(flows_[index].draws.burst_bytes(flows_[index].bytes)); break;
    case Timer::kSample: sample(); break;
    case Timer::kStop:
      receive(index);
      flows_[index].connection.close(true);
      break;
    case Timer::kWarm:
      for (size_t each = 0; each < flows_.size(); ++each) {
        receive(each);
        flows_[each].cold_bytes = flows_[each].connection.received();
      }
      break;
  }
}

void TcpFlows::start(size_t index) {
  Flow& flow = flows_[index];
  const TcpSettings& settings = settings_[flow.settings];
  run_.hosts.at(settings.from).enter();
  ask_for_ecn(settings.ecn);
  flow.start = run_.elapsed();
  flow.started = flow.connection.open(settings, flow.local, flow.remote);
  if (!flow.started) return;
  connecting_[{flow.listener, flow.local.key()}] = index;
  watch(flow.connection.sender(), Ready::kSender, index);
  switch (flow.pattern) {
    case Pattern::kGreedy: flow.connection.offer(Connection::kEndless); break;
    case Pattern::kTransfer: flow.connection.offer(std::llround(flow.bytes)); break;
    case Pattern::kBursts: timers_.emplace(flow.start, Timer::kBurst, index); break;
  }
}

void TcpFlows::accept(size_t listener) {
  while (true) {
    Address peer;
    socklen_t size = sizeof peer;
    Descriptor socket(accept4(listeners_[listener].get(), peer.get(), &size, SOCK_NONBLOCK));
    if (!socket && errno == EAGAIN) return;
    if (!socket && errno == ECONNABORTED) continue;
    check(socket.get(), "cannot accept a TCP connection");
    const auto found = connecting_.find({listener, peer.key()});
    if (found == connecting_.end()) continue;
    const size_t index = found->second;
    connecting_.erase(found);
    watch(socket.get(), Ready::kReceiver, index);
    flows_[index].connection.accept(std::move(socket), settings_[flows_[index].settings]);
  }
}

void TcpFlows::receive(size_t index) {
  Flow& flow = flows_[index];
  if (!flow.connection.read()) return;
  if (flow.pattern == Pattern::kBursts) {
    timers_.emplace(run_.elapsed() + nanos(flow.draws.pause_s(flow.pause_s, flow.pause_shape)), Timer::kBurst, index);
  } else {
    flow.completion = run_.elapsed() - flow.start;
    flow.connection.close(false);
  }
}

void TcpFlows::sample() {
  const Nanos time = run_.elapsed();
  for (size_t index = 0; index < flows_.size(); ++index) {
    Connection& connection = flows_[index].connection;
    receive(index);  // first, because it may end the flow
    if (connection.sender() < 0) continue;
    const TcpState state = connection.state();
    samples_ << "sample " << index << ' ' << seconds(time) << ' ' << state.window_segments << ' ' << state.rtt_us << ' '
             << connection.received() << '\n';
  }
  timers_.emplace((time / sample_interval_ + 1) * sample_interval_, Timer::kSample, 0);
}

void TcpFlows::report() {
  for (Flow& flow : flows_) {
    std::cout << "tcp " << flow.started << ' ' << flow.connection.error() << ' '
              << flow.connection.received() - flow.cold_bytes << ' ' << seconds(flow.completion) << '\n';
  }
  std::cout << samples_.str();
}

}  // namespace p4qos::lab
