// Words, masks and numbers of several words.
#pragma once

#include <cstdint>
#include <cstring>

#include "executor/switch.h"

namespace p4qos::executor {

using Word = std::uint64_t;
__extension__ using DoubleWord = unsigned __int128;

constexpr int kMaxBits = 1 << 15;  // of a field or a header
constexpr Word kOnes = ~Word{0};

constexpr Word low_bits(int count) { return count >= 64 ? kOnes : count <= 0 ? 0 : (Word{1} << count) - 1; }
constexpr int words_for(int bits) { return (bits + 63) / 64; }

inline Word word_of(const Number& number, std::size_t index) { return index < number.size() ? number[index] : 0; }

// The 64 bits from bit `start` up.
inline Word bits_of(const Number& number, int start) {
  return static_cast<Word>((DoubleWord{word_of(number, start / 64 + 1)} << 64 | word_of(number, start / 64)) >>
                           start % 64);
}

inline int bit_length(const Number& number) {
  for (int i = static_cast<int>(number.size()); i-- > 0;) {
    if (number[i] != 0) return 64 * i + 64 - __builtin_clzll(number[i]);
  }
  return 0;
}

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the executor needs a little-endian machine");

inline Word load_big_endian(const std::uint8_t* bytes) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return __builtin_bswap64(word);
}

inline void store_big_endian(std::uint8_t* bytes, Word word) {
  word = __builtin_bswap64(word);
  std::memcpy(bytes, &word, sizeof word);
}

}  // namespace p4qos::executor
