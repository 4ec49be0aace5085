// A match-action table of any match kind. Entries with the same mask share a hash table, and those are searched in
// order of their best priority. Recent answers are remembered by the bits of the key that some entry looks at.
#pragma once

#include <array>
#include <map>

#include "executor/externs.h"
#include "executor/layout.h"

namespace p4qos::executor {

// The item with this name, or else the only one whose name ends in it after a dot.
template <typename Items>
auto& find_named(Items& items, std::string_view name, const char* noun) {
  decltype(&*items.begin()) found = nullptr;
  int count = 0;
  for (auto& item : items) {
    const std::string_view full = item.name;
    if (full == name) return item;
    if (full.size() > name.size() && full[full.size() - name.size() - 1] == '.' &&
        full.substr(full.size() - name.size()) == name) {
      found = &item;
      ++count;
    }
  }
  if (count != 1) fail((count == 0 ? "there is no " : "more than one ") + std::string(noun) + " named", name);
  return *found;
}

constexpr int kMaxKeyWords = 64;

class Table {
 public:
  enum class Kind { kExact, kLpm, kTernary, kRange };
  // One word of a key field, within one word of the packed key.
  struct Piece {
    int word, shift;
    Word mask;
  };
  struct KeyField {
    std::string name;
    Kind kind;
    Field* field;
    std::vector<Piece> pieces;
  };
  struct Parameter {
    std::string name;
    int width, offset;  // offset in Entry::data
  };
  struct Action {
    std::string name;
    const Json* body;
    std::vector<Parameter> parameters;
  };
  struct Range {
    Piece piece;
    Word low, high;
  };
  struct Entry {
    std::vector<Word> data;  // 1 for a hit, then the parameters, in whole blocks
    Word action = 0;
    std::vector<Word> value;  // for each part of its group
    std::vector<Range> ranges;
    std::int64_t priority = 0;
    Entry* next = nullptr;  // in its bucket, by falling priority
    std::uint64_t id = 0;
    Count count;
    Meter meter;
  };

  Table(const Json& source, const Json& root, Layout& layout);
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;

  Entry& lookup(const Word* key);
  // Its action never changes and has no parameters, so that it needs no lookup.
  [[nodiscard]] std::optional<std::size_t> fixed_action() const;
  [[nodiscard]] ActionCall describe(const Entry& entry) const;

  // Returns the id of the entry that it changed, or gives a new entry `id`.
  std::uint64_t write(const EntryKey& key, const ActionCall& call, std::uint64_t id);
  bool erase(const EntryKey& key);
  Entry& find(const EntryKey& key);
  void write_default(const std::optional<ActionCall>& call);

  std::string name;
  const Json* description;
  std::vector<KeyField> key_fields;
  std::vector<Action> actions;
  int key_words = 0;
  int data_words = 0;  // the most that an entry has
  bool has_counters = false;
  bool has_meters = false;

 private:
  struct Part {
    int word;
    Word mask;
    bool operator==(const Part& other) const { return word == other.word && mask == other.mask; }
  };
  struct Group {
    std::vector<Part> parts;  // the words of the key that its mask does not clear
    std::vector<Entry*> buckets = std::vector<Entry*>(2);
    int shift = 63;  // from a hash to a bucket
    std::size_t size = 0;
    std::int64_t best = INT64_MIN;  // no entry has a higher priority
    Entry*& bucket(const Entry& entry);
    void link(Entry& entry);
  };
  struct Row {
    Word mask, value;
    Entry* entry;
  };
  static constexpr int kRememberedWords = 3, kAnswerBits = 6;
  using ShortKey = std::array<Word, kRememberedWords>;
  struct Answer {
    ShortKey key;
    Entry* entry;
  };
  struct Pattern {
    std::vector<Part> parts;
    Entry entry;
    std::vector<Word> identity;  // its ranges, the value and mask of each word, its priority
  };

  static Word mix(Word hash, Word word) { return (hash ^ hash >> 32 ^ word) * 0x9E3779B97F4A7C15; }
  void read_key(const Json& elements, Layout& layout);
  void read_entries(const Json& entries);
  void read_call(Entry& entry, const Json& call) const;
  void set_call(Entry& entry, const ActionCall& call) const;
  [[nodiscard]] Pattern pattern(const EntryKey& key) const;
  Entry& insert(Pattern pattern);
  std::vector<Group>::iterator group_of(const std::vector<Part>& parts);

  void list_rows();
  void forget_answers();
  Entry& search(const Word* key);

  std::vector<Group> groups_;
  std::vector<Row> rows_;  // a small table with a key of one word is quicker to read from the top
  ShortKey tested_{};
  bool remembers_ = true;  // unless an entry looks beyond a short key
  std::array<Answer, 1 << kAnswerBits> answers_{};
  std::map<std::vector<Word>, Entry> entries_;
  Entry default_, program_default_;
  std::size_t capacity_ = 0;
  bool has_priorities_ = false;
  bool entries_fixed_ = false;
  bool default_fixed_ = false;
};

inline Table::Entry& Table::lookup(const Word* key) {
  const Word a = key[0] & tested_[0], b = key[1] & tested_[1], c = key[2] & tested_[2];
  Answer& answer = answers_[mix(0, a + 3 * b + 5 * c) >> (64 - kAnswerBits)];
  if (answer.entry != nullptr && ((answer.key[0] ^ a) | (answer.key[1] ^ b) | (answer.key[2] ^ c)) == 0) {
    return *answer.entry;
  }
  Entry& entry = search(key);
  if (remembers_) answer = {{a, b, c}, &entry};
  return entry;
}

}  // namespace p4qos::executor
