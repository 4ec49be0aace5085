#include "sim/tcp/linux_sender.h"

#include <utility>

namespace p4qos::sim::tcp {
namespace {

constexpr std::int64_t kSacksForLoss = 3;
constexpr double kLeastWaitS = 0.002;

}  // namespace

void LinuxSender::establish(double rtt_s, unsigned syns_resent, double now_s) {
  if (syns_resent > 1) window_ = 1;
  round_trip_.measure(rtt_s, true);
  board_.note_rtt(rtt_s);
  last_sent_s_ = now_s;
}

void LinuxSender::acknowledge(const Message& ack, double now_s) {
  const Scoreboard::News news = board_.acknowledge(ack, now_s);
  const bool advanced = news.advance > 0;
  const bool marked = (ack.flags & kEce) != 0;
  if (news.rtt_s >= 0 || advanced) {
    const bool new_round = board_.acked() > round_end_;
    if (new_round) round_end_ = board_.sent();
    round_trip_.measure(news.rtt_s >= 0 ? news.rtt_s : now_s - ack.echo_s, new_round);
  }
  if (advanced) timed_out_in_a_row_ = false;
  if (marked) former_threshold_ = 0;
  on_ack(news, marked, now_s);

  settle_probe(ack);
  leave_phase(ack, advanced);
  const bool more_lost = find_losses(now_s);
  if (marked && phase_ == Phase::kOpen && heeds_mark()) {
    remember(false);
    begin_reduction(Signal::kMark);
    phase_ = Phase::kReducing;
  }
  if (reducing()) {
    pace_reduction(news.delivered, advanced && !more_lost);
  } else if (advanced) {
    grow(news.delivered, now_s);
  }
  if (news.delivered > 0 || advanced) set_timer(now_s, false);
}

// If a probe that was a copy is not reported as one, it has repaired a loss.
void LinuxSender::settle_probe(const Message& ack) {
  if (probe_end_ == 0 || ack.number < probe_end_) return;
  const bool needless = !probe_resent_ || ack.duplicate;
  if (!needless && ack.number == probe_end_) return;
  probe_end_ = 0;
  if (needless || phase_ != Phase::kOpen) return;
  remember(false);
  begin_reduction(Signal::kLoss);
  window_ = threshold_;
}

void LinuxSender::leave_phase(const Message& ack, bool advanced) {
  if (phase_ == Phase::kOpen || !advanced) return;
  if (former_threshold_ != 0 && ack.echo_s < first_resent_s_) {  // the original has arrived
    window_ = std::max(window_, former_window_);
    threshold_ = std::max(threshold_, former_threshold_);
    board_.forgive();
    phase_ = Phase::kOpen;
    return;
  }
  former_threshold_ = 0;
  // After a mark, the segment with CWR must have arrived too, or the echo would count again.
  if (board_.acked() < phase_end_ + (phase_ == Phase::kReducing ? 1 : 0)) return;
  if (reducing()) window_ = threshold_;
  phase_ = Phase::kOpen;
}

bool LinuxSender::find_losses(double now_s) {
  const bool sure = phase_ >= Phase::kRecovering || board_.sacked() >= kSacksForLoss;
  const std::int64_t known = board_.lost();
  reorder_s_ = board_.find_losses(sure ? 0 : board_.least_rtt_s() / 4, now_s);
  if (board_.lost() > 0 && phase_ < Phase::kRecovering) {
    if (phase_ == Phase::kOpen) {
      remember(true);
      begin_reduction(Signal::kLoss);
    }
    phase_ = Phase::kRecovering;
  }
  return board_.lost() > known;
}

void LinuxSender::remember(bool undoable) {
  former_threshold_ = undoable ? std::max(threshold_, 3 * window_ / 4) : 0;
  former_window_ = window_;
  first_resent_s_ = kNeverS;
}

void LinuxSender::begin_reduction(Signal signal) {
  threshold_ = std::max<std::int64_t>(reduced_window(signal), 2);
  phase_end_ = board_.sent();
  probe_end_ = credit_ = delivered_since_ = sent_since_ = 0;
  owes_cwr_ = true;
}

// Sends in proportion to what arrives, so that the flight has fallen to the threshold after one round trip.
void LinuxSender::pace_reduction(std::int64_t delivered, bool going_well) {
  if (delivered == 0) return;
  delivered_since_ += delivered;
  const std::int64_t room = threshold_ - board_.in_flight();
  const std::int64_t allowed =
      room < 0 ? (threshold_ * delivered_since_ + former_window_ - 1) / former_window_ - sent_since_
               : std::min(room, std::max(delivered_since_ - sent_since_, delivered) + (going_well ? 1 : 0));
  window_ = board_.in_flight() + std::max<std::int64_t>(allowed, sent_since_ == 0 ? 1 : 0);
}

// It counts segments and not ACKs, so delayed ACKs do not slow it.
void LinuxSender::grow(std::int64_t delivered, double now_s) {
  if (!filled_ && !(in_slow_start() && window_ < 2 * most_outstanding_)) return;
  if (in_slow_start()) {
    const std::int64_t gain = std::min(delivered, threshold_ - window_);
    window_ += gain;
    delivered -= gain;
  }
  if (delivered == 0) return;
  const std::int64_t step = segments_per_step(delivered, now_s);
  credit_ = std::min(credit_, step) + delivered;  // what was saved up for a longer step buys only one
  window_ = std::min(window_ + credit_ / step, kMostWindow);
  credit_ %= step;
}

void LinuxSender::expire(double now_s) {
  if (std::min(timer_s_, reorder_s_) > now_s) return;  // only a paced segment is due
  if (reorder_s_ <= now_s) {
    const bool was_recovering = phase_ == Phase::kRecovering;
    find_losses(now_s);
    if (phase_ == Phase::kRecovering && !was_recovering) pace_reduction(1, false);
    set_timer(now_s, false);
  } else if (timer_probes_) {
    must_probe_ = probe_end_ == 0;
    set_timer(now_s, true);
  } else {
    time_out(now_s);
  }
}

void LinuxSender::time_out(double now_s) {
  board_.give_up(now_s);
  if (phase_ == Phase::kOpen || (phase_ == Phase::kTimedOut && !timed_out_in_a_row_)) {
    remember(true);
    begin_reduction(Signal::kLoss);
  }
  on_timeout();
  window_ = board_.in_flight() + 1;
  phase_ = Phase::kTimedOut;
  phase_end_ = board_.sent();
  probe_end_ = credit_ = 0;
  owes_cwr_ = timed_out_in_a_row_ = true;
  reorder_s_ = kNeverS;
  round_trip_.back_off();
  set_timer(now_s, true);
}

bool LinuxSender::take(std::int64_t written, double now_s, Transmission& next) {
  const bool probing = std::exchange(must_probe_, false);
  paced_s_ = kNeverS;
  std::int64_t number = board_.next();
  if (number < written && board_.outstanding() == 0) resume(now_s);
  if (probing) {
    number = std::min(board_.sent(), written - 1);
  } else if (number >= written || board_.in_flight() >= window_) {
    note_use(board_.in_flight() >= window_);
    return false;
  } else if (now_s < next_send_s_) {
    note_use(true);
    paced_s_ = next_send_s_;
    return false;
  }
  const bool resent = number < board_.sent();
  next = {number, resent, !resent && std::exchange(owes_cwr_, false)};
  board_.send(number, now_s);
  ++sent_since_;
  last_sent_s_ = now_s;
  next_send_s_ = now_s + gap_s();
  if (probing) {
    probe_end_ = board_.sent();
    probe_resent_ = resent;
  } else if (resent) {
    first_resent_s_ = std::min(first_resent_s_, now_s);
    if (number == board_.acked()) set_timer(now_s, true);
  } else if (phase_ <= Phase::kReducing || timer_s_ == kNeverS) {
    set_timer(now_s, false);
  }
  return true;
}

// The window halves for each timeout's worth of silence, down to the first (RFC 2861).
void LinuxSender::resume(double now_s) {
  const double idle_s = now_s - last_sent_s_;
  on_idle(idle_s, now_s);
  if (idle_s <= round_trip_.timeout_s()) return;
  if (!reducing()) threshold_ = std::max(threshold_, 3 * window_ / 4);
  const auto halvings = static_cast<unsigned>(std::min(idle_s / round_trip_.timeout_s(), 62.0));
  window_ = std::max(window_ >> halvings, std::min(window_, kFirstWindow));
}

void LinuxSender::note_use(bool filled) {
  if (board_.acked() >= use_end_ || filled || (!filled_ && board_.outstanding() > most_outstanding_)) {
    filled_ = filled;
    most_outstanding_ = board_.outstanding();
    use_end_ = board_.sent();
  }
}

// With `restart` it is a whole timeout from now. Otherwise the timeout counts from the oldest segment, and while
// nothing is known to be missing, a probe comes first.
void LinuxSender::set_timer(double now_s, bool restart) {
  timer_probes_ = !restart && phase_ <= Phase::kReducing && board_.sacked() == 0 && board_.outstanding() > 0;
  if (board_.outstanding() == 0) {
    timer_s_ = kNeverS;
    return;
  }
  timer_s_ = std::max((restart ? now_s : board_.oldest_sent_s()) + round_trip_.timeout_s(), now_s + kLeastWaitS);
  if (!timer_probes_) return;
  const double held_s =
      board_.outstanding() == 1 ? RoundTrip::kLeastMarginS : kLeastWaitS;  // a lone one's ACK may wait
  timer_s_ = std::min(timer_s_, now_s + 2 * round_trip_.smoothed_s() + held_s);
}

}  // namespace p4qos::sim::tcp
