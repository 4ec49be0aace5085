// Runs code on one packet.
#pragma once

#include "executor/paths.h"

namespace p4qos::executor {

struct Machine {
  struct Result {
    Ending ending;
    std::uint32_t port;
    std::size_t size;  // of what was put into `output`
    Word truncation;
  };

  Machine(Program& loaded, Word seed)
      : program(loaded), paths(loaded), slots(loaded.slots.values.data()), random(seed) {}

  Result run(Start start);

  Program& program;
  Paths paths;
  Word* slots;
  const std::uint8_t* input = nullptr;
  std::uint8_t* output = nullptr;
  Word wire_size = 0;
  Word random;
  Trace* trace = nullptr;
  bool takes_paths = true;
  bool wrote_fields = false;  // only the program's own code does, and a path that leaves for it

 private:
  [[nodiscard]] Word varbit_word(Word position, Word size, int index) const;
  [[nodiscard]] Number value_of(const Field& field) const;
  Word draw(Word low, Word high);
  void note_header(const Header& header) const;
  void note_lookup(const Table& table, const Table::Entry& entry) const;
  void note_metadata() const;
};

}  // namespace p4qos::executor
