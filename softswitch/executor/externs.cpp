#include "executor/externs.h"

#include "executor/json.h"

namespace p4qos::executor {
namespace {

// Table k advances a reflected CRC over one byte followed by k zero bytes.
using CrcTables = std::array<std::array<std::uint32_t, 256>, 8>;

constexpr CrcTables crc_tables(std::uint32_t polynomial) {
  CrcTables tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t crc = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc % 2 != 0 ? polynomial : 0);
      table[byte] = crc;
    }
  }
  return tables;
}

template <std::uint32_t kPolynomial, std::uint32_t kInversion>
Word reflected_crc(const std::uint8_t* bytes, std::size_t size) {
  static constexpr CrcTables tables = crc_tables(kPolynomial);
  Word crc = kInversion;
  for (; size >= 8; bytes += 8, size -= 8) {
    const Word block = __builtin_bswap64(load_big_endian(bytes)) ^ crc;
    crc = 0;
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) crc ^= tables[7 - i][block >> 8 * i & 0xFF];
  }
  for (; size > 0; --size) crc = crc >> 8 ^ tables[0][(crc ^ *bytes++) & 0xFF];
  return crc ^ kInversion;
}

// The bytes in blocks of eight, the last padded with zeros.
Word block_at(const std::uint8_t* bytes, std::size_t size, std::size_t at) {
  return load_big_endian(bytes + at) & (size - at >= 8 ? kOnes : ~(kOnes >> 8 * (size - at)));
}

Word csum16(const std::uint8_t* bytes, std::size_t size) {
  Word sum = 0;
  for (std::size_t at = 0; at < size; at += 8) {
    const Word block = block_at(bytes, size, at);
    sum += (block >> 32) + (block & 0xFFFFFFFF);
  }
  while (sum > 0xFFFF) sum = (sum >> 16) + (sum & 0xFFFF);
  return sum ^ 0xFFFF;
}

Word xor16(const std::uint8_t* bytes, std::size_t size) {
  Word all = 0;
  for (std::size_t at = 0; at < size; at += 8) all ^= block_at(bytes, size, at);
  return (all ^ all >> 16 ^ all >> 32 ^ all >> 48) & 0xFFFF;
}

Word identity(const std::uint8_t* bytes, std::size_t size) {
  return size == 0 ? 0 : load_big_endian(bytes) >> 8 * (8 - std::min<std::size_t>(size, 8));
}

}  // namespace

HashFunction hash_function(std::string_view algorithm) {
  if (algorithm == "crc16" || algorithm == "crc16_custom") return reflected_crc<0xA001, 0>;
  if (algorithm == "crc32" || algorithm == "crc32_custom") return reflected_crc<0xEDB88320, 0xFFFFFFFF>;
  if (algorithm == "csum16") return csum16;
  if (algorithm == "xor16") return xor16;
  if (algorithm == "identity") return identity;
  refuse("the hash algorithm", algorithm);
}

void Meter::configure(const std::optional<MeterRates>& rates) {
  if (rates) {
    if (!(rates->committed_per_s >= 0 && rates->committed_per_s <= rates->peak_per_s && rates->peak_per_s < 1e19)) {
      fail("a meter's committed rate must be between 0 and its peak rate");
    }
    peak_ = {rates->peak_per_s / 1e6, rates->peak_burst, rates->peak_burst};
    committed_ = {rates->committed_per_s / 1e6, rates->committed_burst, rates->committed_burst};
  }
  configured_ = rates.has_value();
}

}  // namespace p4qos::executor
