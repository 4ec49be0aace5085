#include "executor/v1model.h"

namespace p4qos::executor {
namespace {

// A program that recirculates or clones without end loses the copies beyond this many for one packet.
constexpr int kMaxCopies = 4096;
constexpr std::size_t kDigestWords = 1 << 14;

}  // namespace

V1Model::V1Model(Program& program, Word seed)
    : program_(program), machine_(program, seed), slots_(machine_.slots), state_size_(program.slots.first_temporary) {
  digests_.reserve(kDigestWords);
}

V1Model::Waiting& V1Model::Queue::push() {
  if (first == last) first = last = 0;
  if (last == items.size()) items.emplace_back();
  return items[last++];
}

void V1Model::load(const std::uint8_t* bytes, std::size_t size, std::size_t wire_size) {
  const std::size_t end = kPacketStart + size;
  const std::size_t room = end + program_.lookahead_bytes + kBlock;
  if (input_.size() < room) input_.resize(room);
  if (size > 0) std::memcpy(&input_[kPacketStart], bytes, size);
  for (std::size_t i = 0; i < program_.lookahead_bytes; i += kBlock) std::memset(&input_[end + i], 0, kBlock);
  machine_.input = input_.data();
  slots_[kEnd] = end;
  machine_.wire_size = wire_size;
}

// Hashes use the buffer of the next frame too.
void V1Model::prepare_output() {
  if (outputs_.size() == frames_.size()) outputs_.emplace_back();
  std::vector<std::uint8_t>& buffer = outputs_[frames_.size()];
  const std::size_t room = program_.serialized_bytes + slots_[kEnd] - kPacketStart + 2 * kBlock;
  if (buffer.size() < room) buffer.resize(room);
  machine_.output = buffer.data();
}

const std::vector<Frame>& V1Model::process(const Frame& in, Word now_ns, Trace* trace) {
  const Word now_us = now_ns / 1000;
  if (std::exchange(machine_.wrote_fields, false)) std::fill_n(slots_, state_size_, 0);
  load(in.data, in.size, std::max(in.size, in.wire_size));
  slots_[kNowUs] = now_us;
  ingress_port_ = in.port;
  set(program_.ingress_port, in.port);
  set(program_.ingress_timestamp, now_us);
  frames_.clear();
  machine_.takes_paths = trace == nullptr;
  machine_.trace = trace;
  copies_left_ = kMaxCopies;
  ingress(kArrival);
  while (true) {
    const bool for_egress = to_egress_.first != to_egress_.last;
    Queue& queue = for_egress ? to_egress_ : to_ingress_;
    if (queue.first == queue.last) return frames_;
    const Waiting& next = queue.items[queue.first++];
    std::copy(next.slots.begin(), next.slots.end(), slots_);
    if (for_egress) {
      run(kEgress);
    } else {
      load(next.bytes.data(), next.bytes.size(), next.wire_size);
      ingress(kIngress);
    }
  }
}

void V1Model::ingress(Start start) {
  slots_[kLength] = machine_.wire_size;
  set(program_.packet_length, machine_.wire_size);
  run(start);
}

void V1Model::run(Start start) {
  prepare_output();
  const Machine::Result result = machine_.run(start);
  if (result.ending == kDropped) return;
  if (result.ending == kIngressRequest) return grant_requests();
  if (result.ending == kEgressClone) {
    clone(kClonedInEgress);
    return run(kDeparser);
  }
  const std::size_t unseen = machine_.wire_size - (slots_[kEnd] - kPacketStart);
  const std::size_t wire_size = std::min<Word>(result.size + unseen, ~result.truncation);
  const Frame frame{result.port, machine_.output, std::min(result.size, wire_size), wire_size};
  if (result.ending == kRecirculation) return queue_for_ingress(frame, slots_[kRecirculateList], kRecirculated);
  frames_.push_back(frame);
}

void V1Model::grant_requests() {
  if (slots_[kCloneSession] != 0) clone(kClonedInIngress);
  if (slots_[kDigestList] != 0) note_digest();
  if (slots_[kResubmitList] != 0) {
    const Frame original{0, machine_.input + kPacketStart, slots_[kEnd] - kPacketStart, machine_.wire_size};
    return queue_for_ingress(original, slots_[kResubmitList], kResubmitted);
  }
  if (const Word group = slots_[program_.mcast_grp.slot]; group != 0) {
    set(program_.instance_type, kReplicated);
    return queue_copies(groups, group);
  }
  slots_[kEgressPort] = slots_[program_.egress_spec.slot];
  if (slots_[kEgressPort] == kDropPort) return;
  set(program_.instance_type, kNormal);
  if (to_egress_.first != to_egress_.last) return queue_for_egress();  // behind its clones
  run(kEgress);
}

void V1Model::preserve(Word list, const Word* from, Word* to) const {
  for (const FieldList& candidate : program_.field_lists) {
    if (candidate.id != list) continue;
    for (const Field* field : candidate.fields)
      std::copy_n(from + field->slot, words_for(field->width), to + field->slot);
  }
}

void V1Model::clone(InstanceType type) {
  const Word session = std::exchange(slots_[kCloneSession], 0) - kCloneRequested;
  original_.assign(slots_, slots_ + state_size_);
  if (type == kClonedInIngress) {
    std::fill(slots_ + kExited, slots_ + state_size_, 0);
    set(program_.ingress_port, ingress_port_);
    machine_.run(kParserAlone);
    slots_[kLength] = machine_.wire_size;
  }
  std::fill(slots_ + kFirstField, slots_ + program_.layout.end_of_metadata, 0);
  preserve(original_[kCloneList], original_.data(), slots_);
  set(program_.instance_type, type);
  queue_copies(clone_sessions, session);
  std::copy(original_.begin(), original_.end(), slots_);
}

void V1Model::queue_copies(const std::map<Word, std::vector<Replica>>& sets, Word id) {
  const auto replicas = sets.find(id);
  if (replicas == sets.end()) return;
  std::fill(slots_ + kCloneSession, slots_ + kFirstField, 0);
  for (const Replica& replica : replicas->second) {
    slots_[kEgressPort] = replica.port;
    set(program_.egress_rid, replica.instance);
    queue_for_egress();
  }
}

void V1Model::queue_for_egress() {
  if (copies_left_ == 0) return;
  --copies_left_;
  Waiting& copy = to_egress_.push();
  copy.slots.assign(slots_, slots_ + state_size_);
}

void V1Model::queue_for_ingress(const Frame& frame, Word list, InstanceType type) {
  if (copies_left_ == 0) return;
  --copies_left_;
  Waiting& copy = to_ingress_.push();
  copy.slots.assign(state_size_, 0);
  copy.slots[kNowUs] = slots_[kNowUs];
  preserve(list, slots_, copy.slots.data());
  copy.slots[program_.instance_type.slot] = type & program_.instance_type.mask;
  copy.bytes.assign(frame.data, frame.data + frame.size);
  copy.wire_size = frame.wire_size;
}

void V1Model::note_digest() {
  for (const FieldList& list : program_.digest_lists) {
    std::size_t words = 1;
    for (const Field* field : list.fields) words += words_for(field->width);
    if (list.id != slots_[kDigestList] || digests_.size() + words > kDigestWords) continue;
    digests_.push_back(&list - program_.digest_lists.data());
    for (const Field* field : list.fields) {
      digests_.insert(digests_.end(), slots_ + field->slot, slots_ + field->slot + words_for(field->width));
    }
  }
}

std::vector<Digest> V1Model::take_digests() {
  std::vector<Digest> taken;
  for (auto word = digests_.begin(); word != digests_.end();) {
    const FieldList& list = program_.digest_lists[*word++];
    Digest& digest = taken.emplace_back(Digest{list.name, {}});
    for (const Field* field : list.fields) {
      digest.values.emplace_back(word, word + words_for(field->width));
      word += words_for(field->width);
    }
  }
  digests_.clear();
  return taken;
}

}  // namespace p4qos::executor
