// What simple_switch does between the pipelines: cloning, digests, resubmission, multicast and recirculation.
#pragma once

#include "executor/machine.h"

namespace p4qos::executor {

class V1Model {
 public:
  V1Model(Program& program, Word seed);

  const std::vector<Frame>& process(const Frame& in, Word now_ns, Trace* trace);
  [[nodiscard]] bool has_digests() const { return !digests_.empty(); }
  std::vector<Digest> take_digests();

  std::map<Word, std::vector<Replica>> groups, clone_sessions;

 private:
  // A packet that waits for ingress or egress.
  struct Waiting {
    std::vector<Word> slots;
    std::vector<std::uint8_t> bytes;  // for ingress; that of egress is still the input
    std::size_t wire_size = 0;
  };
  // Keeps its buffers from one packet to the next.
  struct Queue {
    std::deque<Waiting> items;
    std::size_t first = 0, last = 0;
    Waiting& push();
  };
  enum InstanceType : Word { kNormal, kClonedInIngress, kClonedInEgress, kRecirculated = 4, kReplicated, kResubmitted };

  void load(const std::uint8_t* bytes, std::size_t size, std::size_t wire_size);
  void prepare_output();
  void set(Program::Standard field, Word value) const { slots_[field.slot] = value & field.mask; }
  void ingress(Start start);
  void run(Start start);
  void grant_requests();
  void clone(InstanceType type);
  void queue_copies(const std::map<Word, std::vector<Replica>>& sets, Word id);
  void queue_for_egress();
  void queue_for_ingress(const Frame& frame, Word list, InstanceType type);
  void preserve(Word list, const Word* from, Word* to) const;
  void note_digest();

  Program& program_;
  Machine machine_;
  Word* slots_;
  std::size_t state_size_;  // the slots that belong to a packet
  std::vector<std::uint8_t> input_;
  std::vector<std::vector<std::uint8_t>> outputs_;
  std::vector<Frame> frames_;
  Queue to_ingress_, to_egress_;
  std::vector<Word> original_;  // while its clone is made
  std::vector<Word> digests_;   // for each, the index of its list and then its fields' words
  int copies_left_ = 0;
  Word ingress_port_ = 0;
};

}  // namespace p4qos::executor
