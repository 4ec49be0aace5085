#include "sim/tcp/tcp_connection.h"

#include <cmath>

namespace p4qos::sim::tcp {
namespace {

constexpr std::uint64_t kEndlessBytes = 1ULL << 62U;
constexpr int kMostSyns = 12;

// From a SYN to the next. Linux waits one second five times before it starts to double.
double syn_timeout_s(Manners::Stack stack, int earlier) {
  return stack == Manners::Stack::kNs2 ? std::min(std::ldexp(3, earlier), 60.0)
                                       : std::ldexp(1, std::max(earlier - 4, 0));
}

}  // namespace

TcpConnection::TcpConnection(const Settings& settings, std::uint64_t transfer_bytes, std::uint64_t seed)
    : settings_(settings),
      sender_(settings.model->make({settings.jitter_s, seed})),
      receiver_(manners()),
      draws_(seed) {
  if (settings.burst_bytes > 0) transfer_bytes = draws_.burst_bytes(settings.burst_bytes);
  write(transfer_bytes != 0 ? transfer_bytes : kEndlessBytes);
}

void TcpConnection::write(std::uint64_t bytes) {
  written_ = {written_.end, written_.end + static_cast<std::int64_t>((bytes - 1) / settings_.segment_bytes + 1)};
  first_byte_ = end_byte_;
  end_byte_ += bytes;
}

// Of a segment's first byte. A needless copy from an earlier write is placed as if all its segments had been full.
std::uint64_t TcpConnection::offset(std::int64_t number) const {
  return number >= written_.end ? end_byte_ : first_byte_ + (number - written_.first) * settings_.segment_bytes;
}

double TcpConnection::due_s() const {
  if (stage_ != Stage::kOpen) return stage_ == Stage::kOpening ? syn_s_ : kNeverS;
  return std::min({sender_->due_s(), receiver_.due_s(), burst_s_});
}

SenderState TcpConnection::state() const { return stage_ == Stage::kOpen ? sender_->state() : SenderState{0, 0}; }

void TcpConnection::wake(double now_s, Outbox& outbox) {
  if (stage_ == Stage::kOpening && syn_s_ <= now_s) send_syn(now_s, outbox);
  if (stage_ != Stage::kOpen) return;
  if (receiver_.due_s() <= now_s) send_ack(now_s, outbox);
  if (sender_->due_s() <= now_s) sender_->expire(now_s);
  if (burst_s_ <= now_s) {
    burst_s_ = kNeverS;
    write(draws_.burst_bytes(settings_.burst_bytes));
  }
  send_segments(now_s, outbox);
}

void TcpConnection::receive(Way way, const Message& message, bool congested, double now_s, Outbox& outbox) {
  if ((message.flags & kSyn) != 0) return on_syn(way, message, now_s, outbox);
  if (way == kBack) stamp_s_ = message.sent_s;
  if ((message.flags & kFin) != 0) {
    ++fins_answered_;
    Outgoing& answer = send(way == kForth ? kBack : kForth, kAck, now_s, outbox);
    ++answer.sequence;
    ++answer.acknowledged;
  } else if (stage_ == Stage::kOpen && way == kBack) {
    sender_->acknowledge(message, now_s);
    send_segments(now_s, outbox);
  } else if (stage_ == Stage::kOpen && message.payload_bytes != 0) {
    on_segment(message, congested, now_s, outbox);
  }
}

void TcpConnection::send_syn(double now_s, Outbox& outbox) {
  Outgoing& syn = send(kForth, settings_.ecn ? kSyn | kEce | kCwr : kSyn, now_s, outbox);
  syn.sequence = syn.acknowledged = 0;
  syn_s_ = now_s + syn_timeout_s(manners().stack, syns_);
  syns_ = std::min(syns_ + 1, kMostSyns);
}

void TcpConnection::on_syn(Way way, const Message& message, double now_s, Outbox& outbox) {
  if (stage_ != Stage::kOpening) return;
  if (way == kForth) {
    Outgoing& answer = send(kBack, settings_.ecn ? kSyn | kAck | kEce : kSyn | kAck, now_s, outbox);
    answer.sequence = 0;
    answer.message.echo_s = message.sent_s;
    return;
  }
  stage_ = Stage::kOpen;
  stamp_s_ = message.sent_s;
  sender_->establish(now_s - message.echo_s, syns_ - 1, now_s);
  if (manners().stack == Manners::Stack::kLinux) send(kForth, kAck, now_s, outbox);
  send_segments(now_s, outbox);
}

void TcpConnection::on_segment(const Message& segment, bool congested, double now_s, Outbox& outbox) {
  if (receiver_.must_answer_before(congested)) send_ack(now_s, outbox);
  const bool had_all = receiver_.expected() == written_.end;
  receiver_.receive(segment, congested, segment.number + 1 == written_.end, now_s);
  if (receiver_.due_s() <= now_s) send_ack(now_s, outbox);
  if (had_all || receiver_.expected() < written_.end) return;
  if (settings_.burst_bytes > 0) {
    burst_s_ = now_s + draws_.pause_s(settings_.pause_s, settings_.pause_shape);
    return;
  }
  // Both ends close at once, as the lab's do. A FIN that is lost is not sent again.
  stage_ = Stage::kClosing;
  sender_.reset();
  send(kForth, kFin | kAck, now_s, outbox);
  send(kBack, kFin | kAck, now_s, outbox);
}

void TcpConnection::send_segments(double now_s, Outbox& outbox) {
  for (Transmission next; sender_->take(written_.end, now_s, next);) {
    Outgoing& segment = send(kForth, next.reduced && settings_.ecn ? kAck | kCwr : kAck, now_s, outbox);
    segment.ecn_capable |= settings_.ecn && (!next.resent || manners().stack == Manners::Stack::kNs2);
    segment.sequence = static_cast<std::uint32_t>(1 + offset(next.number));
    segment.message.number = next.number;
    segment.message.payload_bytes = static_cast<std::uint32_t>(offset(next.number + 1) - offset(next.number));
    sent_ = std::max(sent_, next.number + 1);
  }
}

void TcpConnection::send_ack(double now_s, Outbox& outbox) {
  Message& ack = send(kBack, kAck, now_s, outbox).message;
  ack = receiver_.answer();
  ack.sent_s = now_s;
}

// A packet without payload. Both ends count from 0, and a SYN takes one number.
Outgoing& TcpConnection::send(Way way, std::uint8_t flags, double now_s, Outbox& outbox) {
  Outgoing& packet = outbox.emplace_back();
  packet.way = way;
  packet.ecn_capable = manners().exact_marks;
  packet.scalable = manners().scalable;
  packet.sequence = static_cast<std::uint32_t>(1 + (way == kForth ? offset(sent_) : 0));
  packet.acknowledged = static_cast<std::uint32_t>(1 + (way == kForth ? 0 : received_bytes()));
  packet.message.flags = flags;
  packet.message.sent_s = now_s;
  packet.message.echo_s = way == kForth ? stamp_s_ : receiver_.stamp_s();
  return packet;
}

}  // namespace p4qos::sim::tcp
