// Meters and hash functions, with BMv2's results.
#pragma once

#include <algorithm>
#include <array>

#include "executor/bits.h"

namespace p4qos::executor {

// The two-rate three-colour marker of RFC 2698.
class Meter {
 public:
  void configure(const std::optional<MeterRates>& rates);

  // 0 is green, 1 yellow and 2 red.
  Word mark(Word now_us, Word amount) {
    if (!configured_) return 0;
    return !peak_.take(now_us, amount) ? 2 : !committed_.take(now_us, amount) ? 1 : 0;
  }

 private:
  struct Bucket {
    double per_us = 0;
    Word burst = 0, tokens = 0;
    Word granted = 0;  // since time 0, so that rounding does not add up

    bool take(Word now_us, Word amount) {
      const double exact = static_cast<double>(static_cast<std::int64_t>(now_us)) * per_us;
      const Word due = std::max<Word>(static_cast<std::int64_t>(std::min(exact, 9e18)), granted);
      tokens += std::min(due - granted, burst - tokens);
      granted = due;
      if (tokens < amount) return false;
      tokens -= amount;
      return true;
    }
  };
  Bucket peak_, committed_;
  bool configured_ = false;
};

// May read up to 8 bytes beyond `size`.
using HashFunction = Word (*)(const std::uint8_t* bytes, std::size_t size);
HashFunction hash_function(std::string_view algorithm);

}  // namespace p4qos::executor
