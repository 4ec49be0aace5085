// Feeds the executor damaged programs and random packets; the sanitizers catch what goes wrong. Each packet also runs
// along a specialised path and, traced, through the program's own code. The two must agree.
//
// usage: fuzz SEED ROUNDS PROGRAM.json...
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <random>
#include <set>

#include "executor/bits.h"
#include "executor/json.h"

namespace {

using namespace p4qos::executor;
using Packet = std::vector<std::uint8_t>;

constexpr int kPacketsPerRound = 200;  // for the intact program
constexpr int kPacketsPerMutant = 100;

class Fuzzer {
 public:
  Fuzzer(std::string text, Word seed) : text_(std::move(text)), root_(Json::parse(text_)), random_(seed) {
    for (const Json& state : root_["parsers"].at(0)["parse_states"].items()) {
      for (const Json& transition : state["transitions"].items()) {
        if (transition["value"].is_text()) constants_.push_back(word_of(transition["value"].hex(), 0));
      }
    }
    for (std::size_t at = 0; (at = text_.find_first_of(":[,", at + 1)) != std::string::npos;) values_.push_back(at + 1);
  }

  void run(int rounds) {
    for (int round = 0; round < rounds; round += 50) compare(text_, kPacketsPerRound * std::min(50, rounds - round));
    int loaded = 0;
    for (int round = 0; round < rounds; ++round) {
      try {
        compare(mutant(), kPacketsPerMutant);
        ++loaded;
      } catch (const Error&) {
        continue;  // a refusal is a right answer
      }
    }
    std::printf("%d packets on %zu paths; %d of %d damaged programs loaded\n", packets_, paths_.size(), loaded, rounds);
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }

  Number number(int width) {
    const Word choices[] = {0, 0, 1, below(4), below(4), random_(), kOnes};
    return {choices[below(std::size(choices))] & low_bits(width)};
  }

  // The length of the JSON value that starts at `start`.
  [[nodiscard]] std::size_t value_length(std::size_t start) const {
    std::size_t end = start;
    for (int depth = 0; end < text_.size() && (depth > 0 || std::strchr(",]}", text_[end]) == nullptr); ++end) {
      depth += (text_[end] == '[' || text_[end] == '{' ? 1 : 0) - (text_[end] == ']' || text_[end] == '}' ? 1 : 0);
    }
    return end - start;
  }

  // Mostly replaces a value by another that follows the same key, which tends to leave a program that loads.
  std::string mutant() {
    static constexpr const char* kOdd[] = {"0",     "1",          "-1",   "7",  "64",  "65",
                                           "32768", "2147483647", "null", "[]", "true"};
    const std::size_t at = values_[below(values_.size())];
    const std::size_t choice = below(20);
    if (choice == 0) return text_.substr(0, at);
    std::string other = kOdd[below(std::size(kOdd))];
    if (choice == 1) other = std::string(1, static_cast<char>(random_()));
    if (choice > 5 && at > 6) {
      const std::string key = text_.substr(at - 6, 6);
      const std::size_t found = text_.find(key, below(text_.size()));
      if (found != std::string::npos) other = text_.substr(found + 6, value_length(found + 6));
    }
    return std::string(text_).replace(at, value_length(at), other);
  }

  Packet packet() {
    Packet bytes = corpus_[below(corpus_.size())];
    for (std::size_t edits = 1 + below(3); edits > 0; --edits) {
      if (bytes.size() < 2 || below(8) == 0) bytes.resize(below(8) == 0 ? below(3000) : below(130), below(2) * 0xFF);
      if (bytes.size() < 2) break;
      const std::size_t at = below(1 + below(bytes.size() - 1));
      const Word choices[] = {random_() & 0xFF, below(32), constants_[below(constants_.size())]};
      const Word value = choices[below(std::size(choices))];
      bytes[at] = static_cast<std::uint8_t>(value > 0xFF ? value >> 8 : value);
      if (value > 0xFF) bytes[at + 1] = static_cast<std::uint8_t>(value);
    }
    return bytes;
  }

  void change_table(const Json& table, Switch& fast, Switch& traced) {
    EntryKey key{{}, static_cast<std::int64_t>(below(100))};
    for (const Json& field : table["key"].items()) {
      const bool exact = field["match_type"].text() == "exact";
      if (exact) key.match.push_back({field["name"].text(), {below(3)}, std::nullopt});
      if (!exact && below(4) == 0) key.match.push_back({field["name"].text(), number(1), number(8)});
    }
    const Json& action = root_["actions"].find("id", table["action_ids"].at(below(table["action_ids"].items().size())));
    ActionCall call{action["name"].text(), {}};
    for (const Json& parameter : action["runtime_data"].items()) {
      call.params.emplace_back(parameter["name"].text(), number(parameter["bitwidth"].integer()));
    }
    const bool erases = below(4) == 0;
    try {
      for (Switch* each : {&fast, &traced}) {
        if (erases) each->delete_entry(table["name"].text(), key);
        if (!erases) each->write_entry(table["name"].text(), key, call);
      }
    } catch (const Error&) {
      return;  // a constant table, or a match that does not fit
    }
  }

  void change_tables(Switch& fast, Switch& traced) {
    for (const Json& pipeline : root_["pipelines"].items()) {
      for (const Json& table : pipeline["tables"].items()) {
        for (int i = 0; i < 4 && !table["key"].items().empty(); ++i) change_table(table, fast, traced);
      }
    }
  }

  static void require(bool agree, const std::string& text, const Packet& bytes) {
    if (agree) return;
    std::ofstream("fuzz-failure.json") << text;
    std::printf("specialised and traced code differ on fuzz-failure.json, by the packet ");
    for (const std::uint8_t byte : bytes) std::printf("%02x", byte);
    std::printf("\n");
    std::exit(1);
  }

  static bool same(const Frame& a, const Frame& b) {
    return a.port == b.port && a.wire_size == b.wire_size &&
           std::equal(a.data, a.data + a.size, b.data, b.data + b.size);
  }

  void compare(const std::string& text, int packets) {
    Switch fast(text), traced(text);
    for (Switch* each : {&fast, &traced}) {
      each->write_multicast_group(1, {{1, 1}, {2, 2}});
      each->write_clone_session(1, {{3, 0}});
    }
    for (int i = 0; i < packets; ++i, ++packets_) {
      if (i % 200 == 0) change_tables(fast, traced);
      const Packet bytes = packet();
      const auto port = static_cast<std::uint32_t>(below(8) == 0 ? 510 : below(3));
      const Frame in{port, bytes.data(), bytes.size(), below(2) * below(2000)};
      const Word now_ns = random_() >> below(64);
      Trace trace;
      const std::vector<Frame>& wanted = traced.process(in, now_ns, trace);
      const std::vector<Frame>& got = fast.process(in, now_ns);
      require(std::equal(got.begin(), got.end(), wanted.begin(), wanted.end(), same), text, bytes);
      std::string path = trace.parser_error + std::to_string(got.size());
      for (const Trace::Header& header : trace.headers) path += header.name;
      for (const Trace::Lookup& lookup : trace.lookups) path += lookup.call.action;
      if (!bytes.empty()) path += std::to_string(std::min<int>(bytes[0], 32));  // often chooses the work
      if (&text == &text_ && paths_.insert(path).second) corpus_.push_back(bytes);
    }
    for (const Json& array : root_["register_arrays"].items()) {
      require(fast.read_registers(array["name"].text()) == traced.read_registers(array["name"].text()), text, {});
    }
    require(fast.take_digests().size() == traced.take_digests().size(), text, {});
  }

  std::string text_;
  Json root_;
  std::mt19937_64 random_;
  std::vector<Word> constants_ = {0};  // that the parser tests for
  std::vector<std::size_t> values_;    // where JSON values start
  std::vector<Packet> corpus_ = {Packet(100)};
  std::set<std::string> paths_;
  int packets_ = 0;
};

}  // namespace

int main(int count, char** arguments) try {
  if (count < 4) fail("usage: fuzz SEED ROUNDS PROGRAM.json...");
  for (int i = 3; i < count; ++i) {
    std::string text;
    if (!std::getline(std::ifstream(arguments[i]), text, '\0')) fail("cannot read", arguments[i]);
    std::printf("%s: ", arguments[i]);
    Fuzzer(text, std::stoull(arguments[1])).run(std::stoi(arguments[2]));
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
