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
  machine_.cursor = kPacketStart;
  machine_.end = end;
  machine_.wire_size = wire_size;
}

// Hashes use the buffer of the next frame too.
void V1Model::prepare_output() {
  if (outputs_.size() == frames_.size()) outputs_.emplace_back();
  std::vector<std::uint8_t>& buffer = outputs_[frames_.size()];
  const std::size_t room = program_.serialized_bytes + machine_.end - kPacketStart + 2 * kBlock;
  if (buffer.size() < room) buffer.resize(room);
  machine_.output = buffer.data();
}

const std::vector<Frame>& V1Model::process(const Frame& in, Word now_ns, Trace* trace) {
  const Word now_us = now_ns / 1000;
  load(in.data, in.size, std::max(in.size, in.wire_size));
  if (trace != nullptr) std::fill_n(slots_, state_size_, 0);
  for (const Slot first : program_.cleared) std::memset(slots_ + first, 0, kClearedSlots * sizeof(Word));
  slots_[kNowUs] = now_us;
  ingress_port_ = in.port;
  set(program_.ingress_port, in.port);
  set(program_.ingress_timestamp, now_us);
  frames_.clear();
  code_ = trace != nullptr ? &program_.traced : &program_.fast;
  machine_.trace = trace;
  copies_left_ = kMaxCopies;
  ingress();
  while (true) {
    const bool for_egress = to_egress_.first != to_egress_.last;
    Queue& queue = for_egress ? to_egress_ : to_ingress_;
    if (queue.first == queue.last) return frames_;
    const Waiting& next = queue.items[queue.first++];
    std::copy(next.slots.begin(), next.slots.end(), slots_);
    if (for_egress) {
      machine_.cursor = next.cursor;
      prepare_output();
      egress();
    } else {
      load(next.bytes.data(), next.bytes.size(), next.wire_size);
      ingress();
    }
  }
}

void V1Model::ingress() {
  slots_[kLength] = machine_.wire_size;
  set(program_.packet_length, machine_.wire_size);
  prepare_output();
  machine_.run(code_->ingress);
  if (machine_.trace != nullptr) finish_trace();
  if (slots_[kCloneSession] != 0) clone(kIngressClone);
  if (slots_[kDigestList] != 0) note_digest();
  if (slots_[kResubmitList] != 0) {
    const Frame original{0, machine_.input + kPacketStart, machine_.end - kPacketStart, machine_.wire_size};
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
  egress();
}

void V1Model::egress() {
  machine_.run(code_->egress);
  if (slots_[kCloneSession] != 0) clone(kEgressClone);
  if (slots_[program_.egress_spec.slot] == kDropPort) return;
  if (code_->checksums.size() > 1) machine_.run(code_->checksums);
  const std::size_t headers = machine_.run(code_->deparser);
  const std::size_t payload = machine_.end - machine_.cursor;
  const std::size_t unseen = machine_.wire_size - (machine_.end - kPacketStart);
  if (payload > 0) std::memcpy(machine_.output + headers, machine_.input + machine_.cursor, payload);
  const std::size_t wire_size = std::min<Word>(headers + payload + unseen, ~slots_[kTruncation]);
  const Frame frame{static_cast<std::uint32_t>(slots_[kEgressPort]), machine_.output,
                    std::min(headers + payload, wire_size), wire_size};
  if (slots_[kRecirculateList] != 0) return queue_for_ingress(frame, slots_[kRecirculateList], kRecirculated);
  frames_.push_back(frame);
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
  const std::size_t cursor = machine_.cursor;
  original_.assign(slots_, slots_ + state_size_);
  if (type == kIngressClone) {
    std::fill(slots_ + kExited, slots_ + state_size_, 0);
    set(program_.ingress_port, ingress_port_);
    machine_.cursor = kPacketStart;
    machine_.run(code_->parser);
    slots_[kLength] = machine_.wire_size;
  }
  std::fill(slots_ + kFirstField, slots_ + program_.layout.end_of_metadata, 0);
  preserve(original_[kCloneList], original_.data(), slots_);
  set(program_.instance_type, type);
  queue_copies(clone_sessions, session);
  std::copy(original_.begin(), original_.end(), slots_);
  machine_.cursor = cursor;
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
  copy.cursor = machine_.cursor;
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

void V1Model::finish_trace() {
  Trace& trace = *std::exchange(machine_.trace, nullptr);
  for (const auto& [name, code] : program_.errors) {
    if (code == slots_[program_.parser_error.slot]) trace.parser_error = name;
  }
  for (const Header& header : program_.layout.headers) {
    if (!header.is_metadata) continue;
    for (const Field& field : header.fields)
      trace.metadata.emplace_back(header.name + "." + field.name, machine_.value_of(field));
  }
}

}  // namespace p4qos::executor
