// The queues of one managed port, and the order in which they are served.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <limits>

namespace p4qos::sim {

struct Service {
  int priority = 0;  // the lowest goes first
  double assured_bps = 0;
  double burst_bytes = 0;
  double share_bps = 1;
  double ceiling_bps = 0;  // 0 for none
  double ceiling_burst_bytes = 0;
};

// Serves the control queue, then queues within their assured rate, then the rest by priority and share.
// A queue that is ahead of its ceiling waits, also while the link is idle.
//
// Sharing is self-clocked fair queueing (Golestani, 1994). In place of a finish tag on each packet, a queue keeps
// the bytes that it has earned towards its head packet, so a new share applies to the packets that already wait.
class Scheduler {
 public:
  static constexpr unsigned kControlQueue = 16;

  struct Item {
    std::uint32_t packet;
    std::uint32_t bytes;
  };

  void set(unsigned number, Service service, double now_s) {
    Queue& queue = queues_.at(number);
    queue.refill(now_s);
    if (queue.service.assured_bps <= 0) queue.tokens_bytes = service.burst_bytes;
    queue.tokens_bytes = std::min(queue.tokens_bytes, service.burst_bytes);
    service.share_bps = std::max(service.share_bps, kLeastShareBps);
    queue.service = service;
    shaped_ = (shaped_ & ~(1U << number)) | static_cast<unsigned>(service.ceiling_bps > 0) << number;
  }

  void push(unsigned number, Item item) {
    queues_[number].items.push_back(item);
    queues_[number].bytes += item.bytes;
    waiting_ |= 1U << number;
  }

  // The time from which there is a packet to take; infinite while all queues are empty.
  [[nodiscard]] double ready_s() const {
    if ((waiting_ & ~shaped_) != 0) return 0;
    double soonest_s = std::numeric_limits<double>::infinity();
    for (unsigned rest = waiting_; rest != 0; rest &= rest - 1) {
      soonest_s = std::min(soonest_s, queues_[lowest(rest)].due_s);
    }
    return soonest_s;
  }

  // There must be a packet to take.
  Item pop(double now_s) {
    const unsigned number = (waiting_ >> kControlQueue) != 0 ? kControlQueue : choose(now_s);
    Queue& queue = queues_[number];
    const Item item = queue.items.front();
    queue.items.pop_front();
    queue.bytes -= item.bytes;
    served_ = number;
    if ((shaped_ >> number & 1U) != 0) {
      const double byte_s = 8 / queue.service.ceiling_bps;
      queue.due_s = std::max(queue.due_s, now_s - queue.service.ceiling_burst_bytes * byte_s) + item.bytes * byte_s;
    }
    if (queue.items.empty()) {
      waiting_ &= ~(1U << number);
      queue.earned_bytes = 0;
    }
    return item;
  }

  // What is left in the queue that `pop` last took from.
  [[nodiscard]] const std::deque<Item>& behind() const { return queues_[served_].items; }
  [[nodiscard]] bool empty() const { return waiting_ == 0; }
  [[nodiscard]] std::size_t packets(unsigned number) const { return queues_.at(number).items.size(); }
  [[nodiscard]] std::uint64_t bytes(unsigned number) const { return queues_.at(number).bytes; }

 private:
  static constexpr double kLeastShareBps = 1e-6;  // a queue with no share still gets a link that nobody else wants

  struct Queue {
    Service service;
    double tokens_bytes = 0;  // as in HTB, a queue may send while this is not negative
    double refilled_s = 0;
    double earned_bytes = 0;
    double due_s = -std::numeric_limits<double>::infinity();  // by its ceiling
    std::uint64_t bytes = 0;
    std::deque<Item> items;

    void refill(double now_s) {
      tokens_bytes = std::min(service.burst_bytes, tokens_bytes + (now_s - refilled_s) * service.assured_bps / 8);
      refilled_s = now_s;
    }
  };

  // The backlogged queue with the lowest priority, and among those the lowest score.
  struct Best {
    unsigned number = kControlQueue;
    int priority = 0;
    double score = 0;

    [[nodiscard]] bool found() const { return number != kControlQueue; }
    void offer(const Best& other) {
      if (!found() || other.priority < priority || (other.priority == priority && other.score < score)) *this = other;
    }
  };

  static unsigned lowest(unsigned bits) { return static_cast<unsigned>(__builtin_ctz(bits)); }

  unsigned choose(double now_s) {
    Best assured;
    Best shared;
    unsigned ready = waiting_;
    for (unsigned rest = waiting_ & shaped_; rest != 0; rest &= rest - 1) {
      if (queues_[lowest(rest)].due_s > now_s) ready &= ~(1U << lowest(rest));
    }
    for (unsigned rest = ready; rest != 0; rest &= rest - 1) {
      Queue& queue = queues_[lowest(rest)];
      const Service& service = queue.service;
      if (service.assured_bps > 0) {
        queue.refill(now_s);
        // The bucket that will overflow soonest has the most to lose by waiting.
        const double room = (service.burst_bytes - queue.tokens_bytes) / service.assured_bps;
        if (queue.tokens_bytes >= 0) assured.offer({lowest(rest), service.priority, room});
      }
      const double wait = (queue.items.front().bytes - queue.earned_bytes) / service.share_bps;
      shared.offer({lowest(rest), service.priority, wait});
    }
    if (assured.found()) {
      queues_[assured.number].tokens_bytes -= queues_[assured.number].items.front().bytes;
      return assured.number;
    }
    for (unsigned rest = ready; rest != 0 && shared.score > 0; rest &= rest - 1) {
      Queue& queue = queues_[lowest(rest)];
      if (queue.service.priority == shared.priority) queue.earned_bytes += queue.service.share_bps * shared.score;
    }
    queues_[shared.number].earned_bytes -= queues_[shared.number].items.front().bytes;
    return shared.number;
  }

  std::array<Queue, kControlQueue + 1> queues_;
  unsigned served_ = 0;
  unsigned waiting_ = 0;  // a bit for each queue that holds a packet
  unsigned shaped_ = 0;   // and for each that has a ceiling
};

}  // namespace p4qos::sim
