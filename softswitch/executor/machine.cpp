#include "executor/machine.h"

namespace p4qos::executor {
namespace {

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

  void copy_payload(const std::uint8_t* bytes, std::size_t count) {
    std::memcpy(start + size(), bytes, count);
    position = 8 * (size() + count);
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

void Machine::note_metadata() const {
  for (const auto& [name, code] : program.errors) {
    if (code == slots[program.parser_error.slot]) trace->parser_error = name;
  }
  for (const Header& header : program.layout.headers) {
    if (!header.is_metadata) continue;
    for (const Field& field : header.fields)
      trace->metadata.emplace_back(header.name + "." + field.name, value_of(field));
  }
}

// Handlers jump straight to the next handler, which the processor predicts better than one shared switch. The empty
// assembly differs in each, or GCC would merge their ends into one jump again.
Machine::Result Machine::run(Start start) {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a label cannot be in parentheses
#define P4QOS_ADDRESS(name) &&name,
#define P4QOS_ADDRESS_OF(name, formula) P4QOS_ADDRESS(name)
  static const void* const kHandlers[] = {P4QOS_OPS(P4QOS_ADDRESS, P4QOS_ADDRESS_OF)};
#define P4QOS_GO(distance)                                                  \
  {                                                                         \
    const void* next = kHandlers[static_cast<int>((in += (distance))->op)]; \
    asm("" : "+r"(next) : "i"(__COUNTER__));                                \
    goto* next;                                                             \
  }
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

  const Instruction unspecialised{Op::Leave, kZero, kZero, kZero, kZero, program.starts[start]};
  const Instruction* in = takes_paths && paths.pay_off() ? paths.enter(start) : &unspecialised;
  Word* const s = slots;
  const std::uint8_t* const packet = input;
  BitWriter writer{output};
  Table::Entry* entry = nullptr;
  Word key[kMaxKeyWords + 2];
  P4QOS_GO(0);

  P4QOS_FORMULAS(P4QOS_FORMULA)
  P4QOS_TESTS(P4QOS_TEST)
Jump:
  P4QOS_GO(in->n);
Explore:
  in = paths.extend(start, in);
  P4QOS_GO(0);
Leave:  // for instruction n of the program's own code
  wrote_fields = true;
  in = &program.code[in->n];
  P4QOS_GO(0);
Load:  // the word n bytes after position a, less its last b bits
  P4QOS_YIELD(load_big_endian(packet + s[in->a] + in->n) >> s[in->b]);
LoadVarbit:
  P4QOS_YIELD(varbit_word(s[in->a], s[in->b], in->n));

Key:  // words n to n + 2 of the next lookup's key
  key[in->n] = s[in->a];
  key[in->n + 1] = s[in->b];
  key[in->n + 2] = s[in->c];
  P4QOS_GO(1);
Lookup:  // yields the action, and in the slots after it the entry's data
  key[0] = s[in->a];
  key[1] = s[in->b];
  key[2] = s[in->c];
  entry = &program.table_index[in->n]->lookup(key);
  ++entry->count.packets;
  entry->count.bytes += wire_size;
  for (std::size_t i = 0, words = entry->data.size(); i < words; i += kBlock / sizeof(Word)) {
    std::memcpy(s + in->d + 1 + i, &entry->data[i], kBlock);
  }
  P4QOS_YIELD(entry->action);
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
Copy:  // the b bytes that start n after position a
  writer.copy(packet + s[in->a] + in->n, s[in->b]);
  P4QOS_GO(1);
PutPayload:  // all from there on
  writer.copy_payload(packet + s[in->a] + in->n, s[kEnd] - s[in->a] - in->n);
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
NoteMetadata:  // which ends the trace
  if (trace != nullptr) note_metadata();
  trace = nullptr;
  P4QOS_GO(1);
Stop:
  return {static_cast<Ending>(in->n), static_cast<std::uint32_t>(s[in->a]), writer.size(), s[in->b]};
}

}  // namespace p4qos::executor
