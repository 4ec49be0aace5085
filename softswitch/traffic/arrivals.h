// When the packets of an open-loop source leave, from which flow, and how long they are.
// The simulator and the real-time generator both use it, so one seed gives both the same traffic.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <locale>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace p4qos::traffic {

/// SplitMix64. The distributions of <random> differ between standard libraries; these do not.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  static uint64_t mix(uint64_t x) {
    x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9ULL;
    x = (x ^ (x >> 27U)) * 0x94d049bb133111ebULL;
    return x ^ (x >> 31U);
  }
  /// Strictly between 0 and 1.
  static double unit(uint64_t bits) { return (static_cast<double>(bits >> 12U) + 0.5) * 0x1p-52; }

  uint64_t bits() { return mix(state_ += 0x9e3779b97f4a7c15ULL); }
  double uniform() { return unit(bits()); }
  uint32_t below(uint32_t bound) { return static_cast<uint32_t>(((bits() >> 32U) * bound) >> 32U); }
  double exponential(double mean) { return -mean * std::log(uniform()); }
  double pareto(double least, double shape) { return least * std::pow(uniform(), -1 / shape); }
  /// Pareto of that shape, or with a shape of 0 exponential.
  double period(double mean, double shape) {
    return shape == 0 ? exponential(mean) : pareto(mean * (shape - 1) / shape, shape);
  }
  /// What is left of such a period at a random moment. For Pareto, that is uniform below the least and Pareto above.
  double rest_of_period(double mean, double shape) {
    if (shape == 0) return exponential(mean);
    const double least = mean * (shape - 1) / shape;
    return uniform() < 1 / shape ? pareto(least, shape - 1) : least * uniform();
  }

 private:
  uint64_t state_;
};

enum class Kind : uint8_t { kCbr, kPoisson, kPareto, kOnOff, kVoip };

struct Size {
  uint32_t bytes;
  double share;
};

struct Spec {
  Kind kind = Kind::kCbr;
  uint64_t seed = 1;
  double start_s = 0;
  double stop_s = 0;
  double stagger_s = 0;
  uint32_t flows = 1;
  double rate_bps = 0;  // of all flows together; for kOnOff, as if all of them were on
  std::vector<Size> sizes;
  double shape = 1.9;
  double on_s = 0;
  double off_s = 0;
  uint32_t burst_packets = 0;  // if not 0, it replaces on_s
  double period_shape = 0;     // of the on and off periods: see Random::period
  double wave_low = 1;
  double wave_high = 1;
  double wave_period_s = 0;  // 0: no wave
};

inline Kind parse_kind(const std::string& name) {
  if (name == "cbr") return Kind::kCbr;
  if (name == "poisson") return Kind::kPoisson;
  if (name == "pareto") return Kind::kPareto;
  if (name == "onoff") return Kind::kOnOff;
  if (name == "voip") return Kind::kVoip;
  throw std::invalid_argument("unknown kind of source: " + name);
}

/// Reads the words that `arrival_spec` in _packets/traffic.py writes: "cbr seed 7 size 1024 1 ...".
inline Spec parse_spec(const std::string& text) {
  std::istringstream in(text);
  in.imbue(std::locale::classic());
  Spec spec;
  std::string key;
  in >> key;
  spec.kind = parse_kind(key);
  while (in >> key) {
    if (key == "seed") {
      in >> spec.seed;
    } else if (key == "time") {
      in >> spec.start_s >> spec.stop_s >> spec.stagger_s;
    } else if (key == "flows") {
      in >> spec.flows;
    } else if (key == "rate") {
      in >> spec.rate_bps;
    } else if (key == "size") {
      Size& size = spec.sizes.emplace_back();
      in >> size.bytes >> size.share;
    } else if (key == "shape") {
      in >> spec.shape;
    } else if (key == "bursts") {
      in >> spec.burst_packets >> spec.on_s >> spec.off_s;
    } else if (key == "periods") {
      in >> spec.period_shape;
    } else if (key == "wave") {
      in >> spec.wave_low >> spec.wave_high >> spec.wave_period_s;
    } else {
      throw std::invalid_argument("unknown word in a source: " + key);
    }
    if (in.fail()) throw std::invalid_argument("bad value in a source after " + key);
  }
  return spec;
}

/// Turns a source's own time, in which its rate is steady, into real time, in which the rate swings.
class Wave {
 public:
  explicit Wave(const Spec& spec)
      : middle_((spec.wave_high + spec.wave_low) / 2),
        swing_((spec.wave_high - spec.wave_low) / 2),
        step_s_(spec.wave_period_s / kSteps) {}

  /// `own_s` must not decrease between calls.
  double real_s(double own_s) {
    if (step_s_ == 0) return own_s;
    while (own_s >= own_end_s_) {
      const double turn = (static_cast<double>(steps_++ % kSteps) + 0.5) / kSteps;
      speed_ = middle_ + swing_ * std::sin(2 * M_PI * turn);
      own_end_s_ += speed_ * step_s_;
    }
    return static_cast<double>(steps_) * step_s_ - (own_end_s_ - own_s) / speed_;
  }

  /// No later than this, in own time, has `real_s` passed.
  [[nodiscard]] double own_limit_s(double real_s) const {
    return step_s_ == 0 ? real_s : real_s * (middle_ + std::abs(swing_));
  }

 private:
  static constexpr unsigned kSteps = 1024;  // the rate is constant for this fraction of a period

  double middle_;
  double swing_;
  double step_s_;
  uint64_t steps_ = 0;
  double speed_ = 1;
  double own_end_s_ = 0;
};

struct Arrival {
  double time_s;
  uint32_t flow;
  uint32_t bytes;
};

/// The arrivals of one source, in order of time. Each flow starts in its steady state, at a random phase.
///
/// The flows of kCbr take turns and those of kPoisson are drawn at random, so they cost no memory.
/// The other kinds keep 16 bytes for each flow.
class Arrivals {
 public:
  explicit Arrivals(Spec spec) : spec_(std::move(spec)), random_(spec_.seed), wave_(spec_) {
    double shares = 0;
    double bytes = 0;
    for (Size& size : spec_.sizes) {
      bytes += size.bytes * size.share;
      size.share = shares += size.share;
    }
    const bool never_on = spec_.kind == Kind::kOnOff && spec_.burst_packets == 0 && spec_.on_s <= 0;
    const bool no_mean = spec_.kind == Kind::kPareto && spec_.shape <= 1;
    if (!(bytes > 0 && spec_.rate_bps > 0) || spec_.flows == 0 || never_on || no_mean) {
      throw std::invalid_argument("a source needs a size, a flow and a mean rate above 0");
    }
    for (Size& size : spec_.sizes) size.share /= shares;
    gap_s_ = 8 * bytes / shares / spec_.rate_bps;
    own_limit_s_ = wave_.own_limit_s(spec_.stop_s - spec_.start_s);
    if (spec_.kind == Kind::kCbr) {
      own_s_ = gap_s_ * random_.uniform();
    } else if (spec_.kind == Kind::kPoisson) {
      own_s_ = random_.exponential(gap_s_);
    } else {
      gap_s_ *= spec_.flows;
      due_.reserve(spec_.flows);
      for (uint32_t flow = 0; flow < spec_.flows; ++flow) due_.push_back(first_due(flow));
      std::make_heap(due_.begin(), due_.end(), Later());
    }
  }

  /// False once the source has stopped.
  bool next(Arrival& arrival) {
    const double own_s = due_.empty() ? next_in_turn(arrival) : next_due(arrival);
    if (own_s >= own_limit_s_) return false;
    arrival.time_s = spec_.start_s + wave_.real_s(own_s);
    return arrival.time_s < spec_.stop_s;
  }

 private:
  struct Due {
    double own_s;
    uint32_t flow;
    uint32_t burst_left;
  };
  struct Later {
    bool operator()(const Due& a, const Due& b) const {
      return a.own_s != b.own_s ? a.own_s > b.own_s : a.flow > b.flow;
    }
  };

  [[nodiscard]] double flow_start_s(uint32_t flow) const {
    return spec_.stagger_s * Random::unit(Random::mix(Random::mix(spec_.seed) + flow));
  }

  uint32_t draw_bytes() {
    if (spec_.sizes.size() > 1) {
      const double draw = random_.uniform();
      for (const Size& size : spec_.sizes) {
        if (draw < size.share) return size.bytes;
      }
    }
    return spec_.sizes.back().bytes;
  }

  double next_in_turn(Arrival& arrival) {
    while (true) {
      const double own_s = own_s_;
      arrival.bytes = draw_bytes();
      if (spec_.kind == Kind::kCbr) {
        arrival.flow = turn_;
        turn_ = turn_ + 1 == spec_.flows ? 0 : turn_ + 1;
        own_s_ += 8.0 * arrival.bytes / spec_.rate_bps;
      } else {
        arrival.flow = random_.below(spec_.flows);
        own_s_ += random_.exponential(gap_s_);
      }
      if (own_s >= std::min(spec_.stagger_s, own_limit_s_) || own_s >= flow_start_s(arrival.flow)) {
        return own_s;
      }
    }
  }

  double next_due(Arrival& arrival) {
    std::pop_heap(due_.begin(), due_.end(), Later());
    Due& due = due_.back();
    const double own_s = due.own_s;
    arrival.flow = due.flow;
    arrival.bytes = draw_bytes();
    if (spec_.kind == Kind::kPareto) {
      due.own_s += random_.period(gap_s_, spec_.shape);
    } else {
      due.own_s += gap_s_ + (spec_.kind == Kind::kOnOff ? pause_s(due) : 0);
    }
    std::push_heap(due_.begin(), due_.end(), Later());
    return own_s;
  }

  /// The packets of a burst, or of an on period of that length, rounded at random.
  uint32_t packets_in(double on_s) {
    if (spec_.burst_packets != 0) return spec_.burst_packets;
    return static_cast<uint32_t>(std::min(on_s / gap_s_ + random_.uniform(), 1e9));
  }

  /// Pauses until there is an on period with a packet in it.
  double next_burst_s(Due& due) {
    double pause_s = 0;
    while (due.burst_left == 0) {
      pause_s += random_.period(spec_.off_s, spec_.period_shape);
      due.burst_left = packets_in(spec_.burst_packets != 0 ? 0 : random_.period(spec_.on_s, spec_.period_shape));
    }
    return pause_s;
  }

  /// The off time that falls between this packet and the flow's next.
  double pause_s(Due& due) {
    if (spec_.burst_packets != 0 || spec_.period_shape != 0) {
      --due.burst_left;
      return next_burst_s(due);
    }
    double pause_s = 0;
    double on_s = random_.exponential(spec_.on_s);
    while (on_s < gap_s_) {
      pause_s += random_.exponential(spec_.off_s);
      on_s += random_.exponential(spec_.on_s);
    }
    return pause_s;
  }

  Due first_due(uint32_t flow) {
    Due due{flow_start_s(flow), flow, spec_.burst_packets};
    if (spec_.kind == Kind::kPareto) {
      due.own_s += random_.rest_of_period(gap_s_, spec_.shape);
      return due;
    }
    due.own_s += gap_s_ * random_.uniform();
    if (spec_.kind == Kind::kOnOff) {
      const double on_s = spec_.burst_packets != 0 ? spec_.burst_packets * gap_s_ : spec_.on_s;
      const double shape = spec_.period_shape;
      const bool is_off = random_.uniform() * (on_s + spec_.off_s) < spec_.off_s;
      if (is_off) due.own_s += random_.rest_of_period(spec_.off_s, shape);
      if (spec_.burst_packets != 0) {
        if (!is_off) due.burst_left = 1 + random_.below(spec_.burst_packets);
      } else if (shape != 0) {
        due.burst_left = packets_in(is_off ? random_.period(on_s, shape) : random_.rest_of_period(on_s, shape));
        due.own_s += next_burst_s(due);
      }
    }
    return due;
  }

  Spec spec_;  // the shares of the sizes are cumulative here
  Random random_;
  Wave wave_;
  double gap_s_ = 0;  // the mean: of the whole source, or of one flow if flows are kept
  double own_limit_s_ = 0;
  double own_s_ = 0;
  uint32_t turn_ = 0;
  std::vector<Due> due_;
};

}  // namespace p4qos::traffic
