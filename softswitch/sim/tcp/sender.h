// What decides when a TCP flow sends which segment. Segments are numbered from 0, and the handshake is not among them.
#pragma once

#include <memory>

#include "sim/connection.h"

namespace p4qos::sim::tcp {

struct Transmission {
  std::int64_t number = 0;
  bool resent = false;
  bool reduced = false;  // it carries CWR
};

class Sender {
 public:
  virtual ~Sender() = default;

  // `rtt_s` is the handshake's round trip.
  virtual void establish(double rtt_s, unsigned syns_resent, double now_s) = 0;
  virtual void acknowledge(const Message& ack, double now_s) = 0;
  // Its timer has come.
  virtual void expire(double now_s) = 0;
  // Whether a segment is to go out now. The application has written those below `written`.
  virtual bool take(std::int64_t written, double now_s, Transmission& next) = 0;

  [[nodiscard]] virtual double due_s() const = 0;
  [[nodiscard]] virtual SenderState state() const = 0;
};

// How the two ends of a connection behave, besides the sender's window.
struct Manners {
  enum class Stack : std::uint8_t {
    kNs2,    // an ACK for each segment, without SACK; a resent segment is ECN-capable; the sender jitters
    kLinux,  // delayed ACKs with SACK
  };
  Stack stack;
  // Every packet is ECN-capable, whatever the source says, and ECE tells of each mark (RFC 8257).
  bool exact_marks;
  bool scalable = false;  // what is ECN-capable carries ECT(1), and not ECT(0) (RFC 9331)
};

// For a model that jitters what it sends. The others have their ACKs jittered.
struct Jitter {
  double most_s;
  std::uint64_t seed;
};

struct Model {
  const char* name;
  Manners manners;
  std::unique_ptr<Sender> (*make)(Jitter);
};

// One for each file in models/.
std::unique_ptr<Sender> make_newreno(Jitter jitter);
std::unique_ptr<Sender> make_reno(Jitter jitter);
std::unique_ptr<Sender> make_cubic(Jitter jitter);
std::unique_ptr<Sender> make_dctcp(Jitter jitter);
std::unique_ptr<Sender> make_prague(Jitter jitter);

inline constexpr std::array kModels{
    Model{"newreno", {Manners::Stack::kNs2, false}, make_newreno},
    Model{"reno", {Manners::Stack::kLinux, false}, make_reno},
    Model{"cubic", {Manners::Stack::kLinux, false}, make_cubic},
    Model{"dctcp", {Manners::Stack::kLinux, true}, make_dctcp},
    Model{"prague", {Manners::Stack::kLinux, true, true}, make_prague},
};

}  // namespace p4qos::sim::tcp
