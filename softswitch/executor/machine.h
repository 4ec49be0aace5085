// Runs code on one packet.
#pragma once

#include "executor/program.h"

namespace p4qos::executor {

// Copies go in whole blocks of this size, so every buffer has that much to spare at its end.
constexpr std::size_t kBlock = 32;
// The zeros in front of the packet, which the fields of a header that was never extracted are read from.
constexpr std::size_t kPacketStart = kMaxBits / 8 + kBlock;

struct Machine {
  explicit Machine(Program& loaded, Word seed) : program(loaded), slots(loaded.slots.values.data()), random(seed) {}

  // Returns the number of bytes put into `output`.
  std::size_t run(const Code& code);
  [[nodiscard]] Number value_of(const Field& field) const;

  Program& program;
  Word* slots;
  const std::uint8_t* input = nullptr;
  std::size_t cursor = 0;  // the first byte that the parser has not taken
  std::size_t end = 0;
  std::uint8_t* output = nullptr;
  Word wire_size = 0;
  Word random;
  Trace* trace = nullptr;

 private:
  [[nodiscard]] Word varbit_word(Word position, Word size, int index) const;
  Word draw(Word low, Word high);
  void note_header(const Header& header) const;
  void note_lookup(const Table& table, const Table::Entry& entry) const;
};

}  // namespace p4qos::executor
