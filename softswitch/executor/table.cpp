#include "executor/table.h"

namespace p4qos::executor {
namespace {

Table::Kind kind_of(const std::string& name) {
  if (name == "exact") return Table::Kind::kExact;
  if (name == "lpm") return Table::Kind::kLpm;
  if (name == "ternary" || name == "optional") return Table::Kind::kTernary;
  if (name == "range") return Table::Kind::kRange;
  refuse("the match kind", name);
}

void check_width(const Number& number, int width, const std::string& name) {
  if (bit_length(number) > width) fail("a value is wider than the " + std::to_string(width) + " bits of", name);
}

// p4c may write a negative number, or one with more bits than the field, for the field's two's complement.
Number truncated(const Json& text, int width) {
  Number number = text.hex();
  number.resize(words_for(width));
  const bool negative = text.text().substr(0, 1) == "-";
  bool borrow = false;
  for (Word& word : number) {
    if (negative) word = -word - static_cast<Word>(std::exchange(borrow, borrow || word != 0));
    word &= low_bits(width);
    width -= 64;
  }
  return number;
}

int in_whole_blocks(std::size_t words) {
  constexpr std::size_t block = kBlock / sizeof(Word);
  return static_cast<int>((words + block - 1) / block * block);
}

}  // namespace

Table::Table(const Json& source, const Json& root, Layout& layout) : name(source["name"].text()), description(&source) {
  if (source["type"].text() != "simple") refuse("an action profile or selector");
  if (source.optional("support_timeout").flag()) refuse("support_timeout");
  has_counters = source.optional("with_counters").flag();
  has_meters = !source.optional("direct_meters").is_null();
  capacity_ = source["max_size"].integer();
  read_key(source["key"], layout);
  for (const Json& id : source["action_ids"].items()) {
    const Json& body = root["actions"].find("id", id);
    Action& action = actions.emplace_back(Action{body["name"].text(), &body, {}});
    int offset = 1;
    for (const Json& parameter : body["runtime_data"].items()) {
      action.parameters.push_back({parameter["name"].text(), parameter["bitwidth"].integer(0, kMaxBits), offset});
      offset += words_for(action.parameters.back().width);
      if (offset > kMaxDataWords) refuse("this many parameters for", action.name);
    }
    data_words = std::max(data_words, in_whole_blocks(offset));
  }
  const Json& default_entry = source["default_entry"];
  read_call(program_default_, default_entry);
  program_default_.data[0] = 0;
  default_ = program_default_;
  default_fixed_ = default_entry.optional("action_const").flag();
  read_entries(source.optional("entries"));
}

void Table::read_key(const Json& elements, Layout& layout) {
  int used = 64;  // bits of the last word
  for (const Json& element : elements.items()) {
    const Kind kind = kind_of(element["match_type"].text());
    Field& field = layout.field(element["target"]);
    KeyField& added = key_fields.emplace_back(KeyField{
        element.has("name") ? element["name"].text() : field.header->name + "." + field.name, kind, &field, {}});
    if (field.is_varbit || (kind == Kind::kRange && field.width > 64)) refuse("a match of this width on", added.name);
    has_priorities_ |= kind == Kind::kTernary || kind == Kind::kRange;
    const Json& mask = element.optional("mask");
    for (int i = 0; i < words_for(field.width); ++i) {
      const int width = std::min(field.width - 64 * i, 64);
      if (used + width > 64) {
        ++key_words;
        used = 0;
      }
      added.pieces.push_back(
          {key_words - 1, used, low_bits(width) & (mask.is_null() ? kOnes : word_of(mask.hex(), i))});
      used += width;
    }
  }
}

void Table::read_entries(const Json& entries) {
  for (const Json& entry : entries.items()) {
    EntryKey key{{}, -entry["priority"].integer()};
    for (const KeyField& field : key_fields) {
      const Json& match = entry["match_key"].at(key.match.size());
      const int width = field.field->width;
      FieldMatch& added = key.match.emplace_back();
      added.field = field.name;
      added.value = truncated(match[match.has("start") ? "start" : "key"], width);
      if (match.has("mask")) added.extent = truncated(match["mask"], width);
      if (match.has("end")) added.extent = truncated(match["end"], width);
      if (match.has("prefix_length")) added.extent = Number{static_cast<Word>(match["prefix_length"].integer())};
    }
    Pattern parsed = pattern(key);
    if (entries_.count(parsed.identity) != 0) fail("two entries have the same key");
    read_call(parsed.entry, entry["action_entry"]);
    insert(std::move(parsed));
  }
  entries_fixed_ = !entries_.empty();
}

void Table::read_call(Entry& entry, const Json& call) const {
  for (const Action& action : actions) {
    if ((*action.body)["id"].integer() != call["action_id"].integer()) continue;
    entry.action = &action - actions.data();
    entry.data = {1};
    for (const Parameter& parameter : action.parameters) {
      const Json& text = call["action_data"].at(&parameter - action.parameters.data());
      for (const Word word : truncated(text, parameter.width)) entry.data.push_back(word);
    }
    entry.data.resize(in_whole_blocks(entry.data.size()));
    return;
  }
  fail("an entry names an action that the table lacks");
}

void Table::set_call(Entry& entry, const ActionCall& call) const {
  const Action& action = find_named(actions, call.action, "action");
  if (call.params.size() > action.parameters.size()) fail("too many parameters for", action.name);
  std::vector<Word> data = {1};
  for (const Parameter& parameter : action.parameters) {
    const auto given = std::find_if(call.params.begin(), call.params.end(),
                                    [&parameter](const auto& pair) { return pair.first == parameter.name; });
    if (given == call.params.end()) fail("no value for the parameter", parameter.name);
    check_width(given->second, parameter.width, parameter.name);
    for (int i = 0; i < words_for(parameter.width); ++i) data.push_back(word_of(given->second, i));
  }
  entry.action = &action - actions.data();
  data.resize(in_whole_blocks(data.size()));
  entry.data = std::move(data);
}

ActionCall Table::describe(const Entry& entry) const {
  ActionCall call{actions[entry.action].name, {}};
  for (const Parameter& parameter : actions[entry.action].parameters) {
    const auto first = entry.data.begin() + parameter.offset;
    call.params.emplace_back(parameter.name, Number(first, first + words_for(parameter.width)));
  }
  return call;
}

std::optional<std::size_t> Table::fixed_action() const {
  if (!key_fields.empty() || !default_fixed_ || !actions[default_.action].parameters.empty()) return std::nullopt;
  return default_.action;
}

Table::Pattern Table::pattern(const EntryKey& key) const {
  if (key_fields.empty()) fail("there is no key in", name);
  std::vector<const FieldMatch*> matches(key_fields.size());
  for (const FieldMatch& match : key.match) {
    std::size_t index = &find_named(key_fields, match.field, "key field") - key_fields.data();
    if (matches[index] != nullptr) index = &match - key.match.data();  // a program may use one field twice
    if (index >= matches.size() || matches[index] != nullptr) fail("two matches on", match.field);
    matches[index] = &match;
  }
  Pattern result;
  result.entry.priority = has_priorities_ ? key.priority : 0;
  std::vector<Word> values(key_words), masks(key_words);
  for (const KeyField& field : key_fields) {
    const FieldMatch* match = matches[&field - key_fields.data()];
    if (field.kind == Kind::kExact && (match == nullptr || match->extent))
      fail("an exact value is needed for", field.name);
    if (match == nullptr) continue;
    const int width = field.field->width;
    check_width(match->value, width, field.name);
    if (match->extent && field.kind != Kind::kLpm) check_width(*match->extent, width, field.name);
    int prefix = width;
    if (field.kind == Kind::kLpm && match->extent) {
      prefix = static_cast<int>(word_of(*match->extent, 0) & 0xFFFFF);
      if (bit_length(*match->extent) > 20 || prefix > width) fail("the prefix is longer than", field.name);
    }
    if (field.kind == Kind::kLpm && !has_priorities_) result.entry.priority = prefix;
    for (int i = 0; i < words_for(width); ++i) {
      const Piece& piece = field.pieces[i];
      Word mask = piece.mask & ~low_bits(width - prefix - 64 * i);
      if (match->extent && field.kind == Kind::kTernary) mask &= word_of(*match->extent, i);
      if (match->extent && field.kind == Kind::kRange) {
        const Range range{piece, word_of(match->value, 0), word_of(*match->extent, 0)};
        result.entry.ranges.push_back(range);
        result.identity.insert(result.identity.end(),
                               {static_cast<Word>(64 * piece.word + piece.shift), range.low, range.high});
        mask = 0;
      }
      masks[piece.word] |= mask << piece.shift;
      values[piece.word] |= (word_of(match->value, i) & mask) << piece.shift;
    }
  }
  for (int word = 0; word < key_words; ++word) {
    result.identity.insert(result.identity.end(), {values[word], masks[word]});
    if (masks[word] == 0) continue;
    result.parts.push_back({word, masks[word]});
    result.entry.value.push_back(values[word]);
  }
  result.identity.push_back(result.entry.priority);
  return result;
}

Table::Entry*& Table::Group::bucket(const Entry& entry) {
  Word hash = 0;
  for (const Word word : entry.value) hash = mix(hash, word);
  return buckets[hash >> shift];
}

void Table::Group::link(Entry& entry) {
  Entry** place = &bucket(entry);
  while (*place != nullptr && (*place)->priority >= entry.priority) place = &(*place)->next;
  entry.next = std::exchange(*place, &entry);
}

std::vector<Table::Group>::iterator Table::group_of(const std::vector<Part>& parts) {
  return std::find_if(groups_.begin(), groups_.end(), [&parts](const Group& group) { return group.parts == parts; });
}

void Table::list_rows() {
  const auto ranged = [](const KeyField& field) { return field.kind == Kind::kRange; };
  rows_.clear();
  if (key_words != 1 || entries_.size() > std::min<std::size_t>(3 * groups_.size(), 64) ||
      std::any_of(key_fields.begin(), key_fields.end(), ranged))
    return;
  for (auto& [identity, entry] : entries_) {
    const auto outranked = [priority = entry.priority](const Row& row) { return row.entry->priority < priority; };
    rows_.insert(std::find_if(rows_.begin(), rows_.end(), outranked), {identity[1], identity[0], &entry});
  }
}

void Table::forget_answers() {
  answers_ = {};
  tested_ = {};
  remembers_ = true;
  const auto test = [this](int word, Word mask) {
    remembers_ &= word < kRememberedWords;
    if (remembers_) tested_[word] |= mask;
  };
  for (const Group& group : groups_) {
    for (const Part& part : group.parts) test(part.word, part.mask);
  }
  for (const KeyField& field : key_fields) {
    for (const Piece& piece : field.pieces) {
      if (field.kind == Kind::kRange) test(piece.word, piece.mask << piece.shift);
    }
  }
}

Table::Entry& Table::search(const Word* key) {
  if (!rows_.empty()) {
    for (const Row& row : rows_) {
      if ((key[0] & row.mask) == row.value) return *row.entry;
    }
    return default_;
  }
  Entry* found = nullptr;
  for (const Group& group : groups_) {
    if (found != nullptr && found->priority >= group.best) break;
    Word hash = 0;
    for (const Part& part : group.parts) hash = mix(hash, key[part.word] & part.mask);
    for (Entry* entry = group.buckets[hash >> group.shift]; entry != nullptr; entry = entry->next) {
      Word differs = 0;
      const Word* value = entry->value.data();
      for (const Part& part : group.parts) differs |= (key[part.word] & part.mask) ^ *value++;
      for (const Range& range : entry->ranges) {
        const Word field = key[range.piece.word] >> range.piece.shift & range.piece.mask;
        differs |= static_cast<Word>(field < range.low || field > range.high);
      }
      if (differs != 0) continue;
      if (found == nullptr || entry->priority > found->priority) found = entry;
      break;
    }
  }
  return found != nullptr ? *found : default_;
}

Table::Entry& Table::insert(Pattern pattern) {
  Entry& entry = entries_[pattern.identity] = std::move(pattern.entry);
  auto group = group_of(pattern.parts);
  if (group == groups_.end()) group = groups_.insert(group, Group{pattern.parts});
  if (2 * ++group->size > group->buckets.size()) {
    --group->shift;
    for (Entry* chain : std::exchange(group->buckets, std::vector<Entry*>(2 * group->buckets.size()))) {
      while (chain != nullptr) group->link(*std::exchange(chain, chain->next));
    }
  }
  group->link(entry);
  group->best = std::max(group->best, entry.priority);
  for (; group != groups_.begin() && group[-1].best < group->best; --group) std::swap(group[-1], *group);
  list_rows();
  forget_answers();
  return entry;
}

std::uint64_t Table::write(const EntryKey& key, const ActionCall& call, std::uint64_t id) {
  if (entries_fixed_) fail("the program fixes the entries of", name);
  Pattern wanted = pattern(key);
  if (const auto present = entries_.find(wanted.identity); present != entries_.end()) {
    set_call(present->second, call);
    return present->second.id;
  }
  if (entries_.size() >= capacity_) fail("there is room for only " + std::to_string(capacity_) + " entries in", name);
  set_call(wanted.entry, call);
  return insert(std::move(wanted)).id = id;
}

bool Table::erase(const EntryKey& key) {
  if (entries_fixed_) fail("the program fixes the entries of", name);
  const Pattern wanted = pattern(key);
  const auto present = entries_.find(wanted.identity);
  if (present == entries_.end()) return false;
  const auto group = group_of(wanted.parts);
  Entry** place = &group->bucket(present->second);
  while (*place != &present->second) place = &(*place)->next;
  *place = present->second.next;
  if (--group->size == 0) groups_.erase(group);
  entries_.erase(present);
  list_rows();
  forget_answers();
  return true;
}

Table::Entry& Table::find(const EntryKey& key) {
  const auto present = entries_.find(pattern(key).identity);
  if (present == entries_.end()) fail("there is no such entry in", name);
  return present->second;
}

void Table::write_default(const std::optional<ActionCall>& call) {
  if (default_fixed_) fail("the program fixes the default action of", name);
  if (call) {
    set_call(default_, *call);
    default_.data[0] = 0;
  } else {
    default_ = program_default_;
  }
}

}  // namespace p4qos::executor
