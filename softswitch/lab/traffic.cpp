// p4qos-traffic: every source and sink of a run, on every host.
//
//   window WARMUP DURATION     in seconds; comes first
//   host NAMESPACE DEVICE      the next host; sources name hosts by their place in this list
//
// open_loop.h, tcp_flows.h and green_flows.h give the other statements. It says "stopped" when the traffic is over. Its
// report starts with "ran SECONDS", which is less than the duration if it had to give up.
#include <sys/resource.h>

#include <algorithm>
#include <thread>

#include "lab/green_flows.h"
#include "lab/open_loop.h"
#include "lab/tcp_flows.h"

namespace p4qos::lab {
namespace {

constexpr Nanos kSinkRound = 20 * kMillisecond;
constexpr Nanos kMostStarved = 2 * kSecond;

/// Only paced sources need the priority that the lab gave us. TCP has its buffers to tide it over.
void give_way() {
  const sched_param lowest{1};
  if (sched_getscheduler(0) == SCHED_RR) sched_setscheduler(0, SCHED_RR, &lowest);
}

void allow_many_sockets() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

/// A switch that cannot keep up takes every core, at a priority that leaves the user nothing. This thread then seldom
/// gets its turn, and ends the run.
void tend_sinks(Run& run, OpenLoop& open_loop) {
  Nanos starved = 0;
  for (Nanos last = now(); !told_to_finish(kSinkRound);) {
    open_loop.receive();
    const Nanos time = now();
    const Nanos lost = std::min(time - std::exchange(last, time), kSecond) - 3 * kSinkRound;
    starved = std::max<Nanos>(0, starved + lost);
    if (starved > kMostStarved && run.elapsed() < run.duration) run.abandoned = true;
  }
}

template <typename Work>
std::thread spawn(Work work) {
  return std::thread([work] {
    guarded([&] {
      work();
      return 0;
    });
  });
}

int generate() {
  allow_many_sockets();
  Run run;
  OpenLoop open_loop(run);
  TcpFlows tcp(run);
  GreenFlows green(run);
  for (Statement line; line.read();) {
    if (line.is("window")) {
      run.warmup = nanos(line.next<double>());
      run.duration = nanos(line.next<double>());
    } else if (line.is("host")) {
      const auto network = line.next<std::string>();
      run.hosts.emplace_back(network, line.next<int>());
    } else if (!open_loop.understand(line) && !tcp.understand(line) && !green.understand(line)) {
      throw line.unknown();
    }
  }
  run.start = await_start();

  Nanos ran = 0;
  std::thread timetable = spawn([&] { open_loop.send(); });
  std::thread paced = spawn([&] { green.serve(); });
  give_way();
  std::thread connections = spawn([&] {
    tcp.serve();
    timetable.join();
    paced.join();
    ran = std::min(run.elapsed(), run.duration);
    say("stopped");
  });
  spawn([&] { tend_sinks(run, open_loop); }).join();
  connections.join();
  open_loop.receive();
  std::cout.precision(9);
  std::cout << "ran " << seconds(ran) << '\n';
  open_loop.report();
  tcp.report();
  green.report();
  return 0;
}

}  // namespace
}  // namespace p4qos::lab

int main() { return p4qos::lab::guarded(p4qos::lab::generate); }
