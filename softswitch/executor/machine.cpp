#include "executor/machine.h"

namespace p4qos::executor {
namespace {

constexpr int kMaxParserLoops = 10'000;

// Appends bits to a buffer.
struct BitWriter {
  std::uint8_t* start;
  std::size_t position = 0;  // in bits
  Word recent = 0;

  void put(Word value, int width) {
    recent = recent << width | value;
    store_big_endian(start + position / 8, recent << (64 - position % 8 - width));
    position += width;
  }

  void copy(const std::uint8_t* bytes, std::size_t size) {
    if (__builtin_expect(position % 8 != 0, 0)) {
      for (std::size_t i = 0; i < size; ++i) put(bytes[i], 8);
      return;
    }
    for (std::size_t i = 0; i < size; i += kBlock) std::memcpy(start + position / 8 + i, bytes + i, kBlock);
    position += 8 * size;
  }

  [[nodiscard]] std::size_t size() const { return (position + 7) / 8; }
};

}  // namespace

Word Machine::varbit_word(Word position, Word size, int index) const {
  const int left = static_cast<int>(size) - 8 * index;
  if (left <= 0 || position == 0) return 0;
  return load_big_endian(input + position + left - 8) & low_bits(8 * left);
}

Number Machine::value_of(const Field& field) const {
  Number number;
  const Word* words = slots + field.slot;
  for (int i = 0; i < words_for(field.width); ++i) {
    number.push_back(field.is_varbit ? varbit_word(words[0], words[1], i) : words[i]);
  }
  return number;
}

// SplitMix64, scaled to the range.
Word Machine::draw(Word low, Word high) {
  Word z = random += 0x9E3779B97F4A7C15;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
  z = (z ^ z >> 27) * 0x94D049BB133111EB;
  z ^= z >> 31;
  return high < low ? low : low + static_cast<Word>(z * (DoubleWord{high - low} + 1) >> 64);
}

void Machine::note_header(const Header& header) const {
  Trace::Header& noted = trace->headers.emplace_back(Trace::Header{header.name, {}});
  for (const Field& field : header.fields) noted.fields.emplace_back(field.name, value_of(field));
}

void Machine::note_lookup(const Table& table, const Table::Entry& entry) const {
  trace->lookups.push_back(
      {table.name, entry.data[0] != 0 ? std::optional(entry.id) : std::nullopt, table.describe(entry)});
}

// Handlers jump straight to the next handler, which the processor predicts better than one shared switch.
std::size_t Machine::run(const Code& code) {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a label cannot be in parentheses
#define P4QOS_ADDRESS(name) &&name,
#define P4QOS_ADDRESS_OF(name, formula) P4QOS_ADDRESS(name)
  static const void* const kHandlers[] = {P4QOS_OPS(P4QOS_ADDRESS, P4QOS_ADDRESS_OF)};
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define P4QOS_GO(distance) goto* kHandlers[static_cast<int>((in += (distance))->op)]
#define P4QOS_YIELD(value)     \
  s[in->d] = (value)&in->mask; \
  P4QOS_GO(1)
#define P4QOS_OPERANDS [[maybe_unused]] const Word a = s[in->a], b = s[in->b], c = s[in->c]
#define P4QOS_FORMULA(name, formula) \
  name : {                           \
    P4QOS_OPERANDS;                  \
    P4QOS_YIELD(formula);            \
  }
#define P4QOS_TEST(name, test) \
  name : {                     \
    P4QOS_OPERANDS;            \
    if (test) P4QOS_GO(in->n); \
    P4QOS_GO(1);               \
  }

  const Instruction* in = code.data();
  Word* const s = slots;
  const std::uint8_t* const packet = input;
  BitWriter writer{output};
  Table::Entry* entry = nullptr;
  Word key[kMaxKeyWords + 2];
  int loops = 0;
  P4QOS_GO(0);

  P4QOS_FORMULAS(P4QOS_FORMULA)
  P4QOS_TESTS(P4QOS_TEST)
Jump:
  P4QOS_GO(in->n);
Loop:
  if (++loops < kMaxParserLoops) P4QOS_GO(in->n);
  P4QOS_GO(1);
Extract:  // needs a bytes and takes b; d is where they start
  if (end - cursor < s[in->a]) P4QOS_GO(in->n);
  s[in->d] = std::exchange(cursor, cursor + s[in->b]);
  P4QOS_GO(1);
Load:  // the word n bytes after position a, less its last b bits
  P4QOS_YIELD(load_big_endian(packet + s[in->a] + in->n) >> s[in->b]);
LoadVarbit:
  P4QOS_YIELD(varbit_word(s[in->a], s[in->b], in->n));

Key:  // words n to n + 2 of the next lookup's key
  key[in->n] = s[in->a];
  key[in->n + 1] = s[in->b];
  key[in->n + 2] = s[in->c];
  P4QOS_GO(1);
Lookup:
  key[0] = s[in->a];
  key[1] = s[in->b];
  key[2] = s[in->c];
  entry = &program.table_index[in->n]->lookup(key);
  ++entry->count.packets;
  entry->count.bytes += wire_size;
  P4QOS_YIELD(entry->action);
Data:
  P4QOS_YIELD(entry->data[in->n]);
DirectMeter:  // of bytes if a is set
  P4QOS_YIELD(entry->meter.mark(s[kNowUs], s[in->a] != 0 ? wire_size : 1));

  // Cell a of the array that has b cells from n on. One beyond it reads as 0 and is not written.
ReadRegister:
  P4QOS_YIELD(s[in->a] < s[in->b] ? program.registers[in->n + s[in->a]] : 0);
WriteRegister:
  if (s[in->a] < s[in->b]) program.registers[in->n + s[in->a]] = s[in->c] & in->mask;
  P4QOS_GO(1);
Count:
  if (s[in->a] < s[in->b]) {
    executor::Count& count = program.counters[in->n + s[in->a]];
    ++count.packets;
    count.bytes += wire_size;
  }
  P4QOS_GO(1);
Meter:  // of bytes if c is set
  P4QOS_YIELD(s[in->a] < s[in->b] ? program.meters[in->n + s[in->a]].mark(s[kNowUs], s[in->c] != 0 ? wire_size : 1)
                                  : 0);
Random:
  P4QOS_YIELD(draw(s[in->a], s[in->b]));

Put:
  writer.put(s[in->a] & in->mask, in->n);
  P4QOS_GO(1);
Copy:  // if c is set, the b bytes that start n after position a
  if (s[in->c] != 0) writer.copy(packet + s[in->a] + in->n, s[in->b]);
  P4QOS_GO(1);
PutPayload:
  writer.position = 8 * writer.size();
  writer.copy(packet + cursor, end - cursor);
  P4QOS_GO(1);
Hash:  // of all that was put, which it takes away
  s[in->d] = program.hashes[in->n](writer.start, writer.size()) & in->mask;
  writer.position = 0;
  P4QOS_GO(1);

NoteHeader:
  if (trace != nullptr) note_header(program.layout.headers[in->n]);
  P4QOS_GO(1);
NoteLookup:
  if (trace != nullptr) note_lookup(program.tables[in->n], *entry);
  P4QOS_GO(1);
Stop:
  return writer.size();
}

}  // namespace p4qos::executor
