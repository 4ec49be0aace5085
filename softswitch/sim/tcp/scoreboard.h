// What a sender knows of the segments that are not yet acknowledged, and which of them are lost (RACK, RFC 8985).
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <queue>

#include "sim/connection.h"

namespace p4qos::sim::tcp {

class Scoreboard {
 public:
  // What one ACK told for the first time.
  struct News {
    std::int64_t advance = 0;    // of the cumulative ACK
    std::int64_t delivered = 0;  // by that or by SACK
    double rtt_s = -1;           // of the earliest that was sent only once, if there is one
    double latest_rtt_s = -1;    // of the latest
  };

  [[nodiscard]] std::int64_t acked() const { return acked_; }
  [[nodiscard]] std::int64_t sent() const { return acked_ + outstanding(); }
  [[nodiscard]] std::int64_t outstanding() const { return static_cast<std::int64_t>(segments_.size()); }
  [[nodiscard]] std::int64_t in_flight() const { return outstanding() - sacked_ - lost_; }
  [[nodiscard]] std::int64_t sacked() const { return sacked_; }
  [[nodiscard]] std::int64_t lost() const { return lost_; }
  [[nodiscard]] double least_rtt_s() const { return least_rtt_s_; }
  [[nodiscard]] double oldest_sent_s() const { return segments_.front().sent_s; }

  void note_rtt(double rtt_s) { least_rtt_s_ = std::min(least_rtt_s_, rtt_s); }

  // The first lost segment, or else a new one.
  std::int64_t next() {
    while (!repairs_.empty() && (repairs_.top() < acked_ || at(repairs_.top()).state != State::kLost)) repairs_.pop();
    return repairs_.empty() ? sent() : repairs_.top();
  }

  void send(std::int64_t number, double now_s) {
    const bool resent = number < sent();
    Segment& segment = resent ? at(number) : segments_.emplace_back();
    lost_ -= segment.state == State::kLost ? 1 : 0;
    segment = {now_s, enter(number), 0, State::kFlying, resent};
  }

  News acknowledge(const Message& ack, double now_s) {
    News news;
    for (; acked_ < ack.number; ++acked_, ++news.advance, segments_.pop_front()) {
      deliver(segments_.front(), now_s, news);
      --sacked_;
    }
    for (unsigned block = 0; block < ack.sack_count; ++block) {
      const auto [first, end] = ack.sacks[block];
      for (std::int64_t number = std::max(first, acked_); number < end;) {
        Segment& segment = at(number);
        deliver(segment, now_s, news);
        number = std::max(number + 1, segment.sacked_to);
        segment.sacked_to = std::max(segment.sacked_to, end);
      }
    }
    return news;
  }

  // A segment is lost once a later one has been delivered, and it has had as long as that one and `patience_s` more.
  // Returns when the next would be.
  double find_losses(double patience_s, double now_s) {
    for (; oldest_serial_ < delivered_serial_; ++oldest_serial_, order_.pop_front()) {
      const std::int64_t number = order_.front();
      if (number < acked_ || at(number).state != State::kFlying || at(number).serial != oldest_serial_) continue;
      const double deadline_s = at(number).sent_s + delivered_rtt_s_ + patience_s;
      if (patience_s > 0 && deadline_s > now_s) return deadline_s;
      lose(number);
    }
    return kNeverS;
  }

  // On a timeout: the oldest, and all that have had a round trip.
  void give_up(double now_s) {
    for (std::int64_t number = acked_; number < sent(); ++number) {
      const Segment& segment = at(number);
      if (segment.state != State::kFlying) continue;
      if (number == acked_ || segment.sent_s + delivered_rtt_s_ <= now_s) lose(number);
    }
  }

  // Those that have not been sent again were only late. If one is lost after all, what is sent next will show it.
  void forgive() {
    for (std::int64_t number = next(); number < sent(); number = next()) {
      at(number).state = State::kFlying;
      at(number).serial = enter(number);
    }
    lost_ = 0;
  }

 private:
  enum class State : std::uint8_t { kFlying, kLost, kSacked };

  struct Segment {
    double sent_s = 0;
    std::int64_t serial = 0;     // of its latest transmission
    std::int64_t sacked_to = 0;  // all from here to there are SACKed, so a long block costs no more than a short one
    State state = State::kFlying;
    bool resent = false;
  };

  Segment& at(std::int64_t number) { return segments_[number - acked_]; }

  std::int64_t enter(std::int64_t number) {
    order_.push_back(number);
    return oldest_serial_ + static_cast<std::int64_t>(order_.size()) - 1;
  }

  void lose(std::int64_t number) {
    at(number).state = State::kLost;
    ++lost_;
    repairs_.push(number);
  }

  void deliver(Segment& segment, double now_s, News& news) {
    if (segment.state == State::kSacked) return;
    lost_ -= segment.state == State::kLost ? 1 : 0;
    segment.state = State::kSacked;
    ++sacked_;
    ++news.delivered;
    const double rtt_s = now_s - segment.sent_s;
    if (!segment.resent) {
      if (news.rtt_s < 0) news.rtt_s = rtt_s;
      news.latest_rtt_s = rtt_s;
      note_rtt(rtt_s);
    }
    // An answer that comes too soon is to an earlier transmission.
    if (segment.serial >= delivered_serial_ && (!segment.resent || rtt_s >= least_rtt_s_)) {
      delivered_serial_ = segment.serial;
      delivered_rtt_s_ = rtt_s;
    }
  }

  std::int64_t acked_ = 0;
  std::int64_t sacked_ = 0;
  std::int64_t lost_ = 0;           // and not yet sent again
  std::deque<Segment> segments_;    // from `acked_`
  std::deque<std::int64_t> order_;  // the segment of each transmission, from `oldest_serial_`
  std::int64_t oldest_serial_ = 0;
  std::int64_t delivered_serial_ = 0;  // the latest transmission that is known to have arrived
  double delivered_rtt_s_ = 0;
  double least_rtt_s_ = kNeverS;
  std::priority_queue<std::int64_t, std::vector<std::int64_t>, std::greater<>> repairs_;
};

}  // namespace p4qos::sim::tcp
