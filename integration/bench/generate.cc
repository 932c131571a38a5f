// Writes a seeded benchmark input to standard output.
//
//   generate text   [--size BYTES]  [--seed S] [--keys usual|hot|distinct]
//   generate events [--size EVENTS] [--seed S] [--keys usual|hot|distinct]
//
// With hot keys, one word, user and item has half of the records. Distinct ones never repeat.

#include <algorithm>
#include <charconv>
#include <cinttypes>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <random>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

namespace {

enum class Keys : uint8_t { kUsual, kHot, kDistinct };

// The standard fixes the output of mt19937_64 but not of its distributions.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  // Uniform in [0, n).
  int64_t Below(int64_t n) { return engine_() % n; }

  // In [0, n), with P(k) close to proportional to (k + 1)^-exponent.
  int64_t Zipf(int64_t n, double exponent) {
    const double u = (engine_() >> 11) * 0x1p-53;
    const double a = 1 - exponent;
    const double x = std::pow(1 + u * (std::pow(n + 1, a) - 1), 1 / a);
    return std::clamp<int64_t>(x, 1, n) - 1;
  }

 private:
  std::mt19937_64 engine_;
};

// Distinct words, most frequent first. Frequent words are shorter.
std::vector<std::string> MakeVocabulary(size_t size, Random& random) {
  std::vector<std::string> words;
  std::unordered_set<std::string> seen;
  while (words.size() < size) {
    int length = 1 + std::log10(words.size() + 1) + random.Below(6);
    if (words.size() > 1000 && random.Below(50) == 0) {
      length += random.Below(16);
    }
    std::string word(length, ' ');
    for (char& c : word) c = 'a' + random.Below(26);
    if (random.Below(8) == 0) word[0] += 'A' - 'a';
    if (length > 2 && random.Below(40) == 0) word[length - 2] = '\'';
    if (seen.insert(word).second) words.push_back(word);
  }
  return words;
}

// Maps ranks one-to-one onto sparse 31-bit ids.
int64_t SparseId(int64_t rank) { return (rank + 1) * 2654435761 % 2147483647; }

std::string InLetters(int64_t number) {
  std::string word;
  for (; number > 0; number /= 26) word += static_cast<char>('a' + number % 26);
  return word;
}

void WriteText(int64_t bytes, Keys keys, Random& random) {
  constexpr std::string_view kPunctuation[] = {", ", ". ", "; ", "-", "? ", " 42 "};
  const std::vector<std::string> words = MakeVocabulary(500'000, random);
  auto next_word = [&, count = int64_t{0}]() mutable {
    if (keys == Keys::kDistinct) return InLetters(SparseId(count++));
    if (keys == Keys::kHot && random.Below(2) == 0) return words.front();
    return words[random.Zipf(words.size(), 1.01)];
  };
  std::string line;
  for (; bytes > 0; bytes -= line.size()) {
    line.clear();
    for (int64_t left = random.Below(28); left > 0; --left) {
      line += next_word();
      if (left == 1) break;
      line += random.Below(8) == 0 ? kPunctuation[random.Below(std::size(kPunctuation))] : " ";
    }
    line += '\n';
    std::fwrite(line.data(), 1, line.size(), stdout);
  }
}

void WriteEvents(int64_t count, Keys keys, Random& random) {
  constexpr int64_t kUsers = 1'300'000;  // About 1M appear in 20M events.
  constexpr int64_t kItems = 100'000;
  constexpr int64_t kVisitors = 30'000;  // Users active at any one time.
  constexpr int64_t kEventsPerVisit = 6;
  constexpr int64_t kStepMs = 2;
  constexpr int64_t kDisorderMs = 5'000;
  constexpr int64_t kTrendMs = 45'000;  // How often the top item changes.
  constexpr int64_t kSessionGapMs = 30 * 60'000;

  const auto new_visitor = [&] { return SparseId(random.Zipf(kUsers, 0.6)); };
  std::vector<int64_t> visitors(kVisitors);
  std::generate(visitors.begin(), visitors.end(), new_visitor);

  for (int64_t clock = 1'700'000'000'000; count-- > 0; clock += kStepMs) {
    int64_t& user = visitors[random.Below(kVisitors)];
    if (random.Below(kEventsPerVisit) == 0) user = new_visitor();
    const int64_t item = SparseId((random.Zipf(kItems, 0.9) + clock / kTrendMs) % kItems);
    int64_t time = clock - random.Below(kDisorderMs - 1);
    // Engines disagree on sessions that touch without overlapping. Alternating
    // the parity from one gap-long period to the next means that no two events
    // are exactly one gap apart.
    time = (time & ~int64_t{1}) | (time / kSessionGapMs & 1);
    const int64_t amount = 1 + random.Below(10'000);
    std::pair<int64_t, int64_t> ids(user, item);
    if (keys == Keys::kDistinct) ids = {SparseId(count), SparseId(count)};
    if (keys == Keys::kHot && random.Below(2) == 0) ids = {1, 1};
    std::printf("%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 "\n", ids.first, ids.second, time,
                amount);
  }
}

bool ParseCount(std::string_view text, int64_t& value) {
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value);
  return result.ec == std::errc() && result.ptr == end && value >= 0;
}

bool ParseKeys(std::string_view text, Keys& keys) {
  if (text == "hot") keys = Keys::kHot;
  if (text == "distinct") keys = Keys::kDistinct;
  return text == "usual" || text == "hot" || text == "distinct";
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view kind = argc > 1 ? argv[1] : "";
  int64_t size = kind == "text" ? 500'000'000 : 20'000'000;
  int64_t seed = 1;
  Keys keys = Keys::kUsual;
  bool ok = (kind == "text" || kind == "events") && argc % 2 == 0;
  for (int i = 2; ok && i < argc; i += 2) {
    const std::string_view flag = argv[i];
    ok = (flag == "--size" && ParseCount(argv[i + 1], size)) ||
         (flag == "--seed" && ParseCount(argv[i + 1], seed)) ||
         (flag == "--keys" && ParseKeys(argv[i + 1], keys));
  }
  if (!ok) {
    std::fputs("usage: generate text|events [--size N] [--seed S] [--keys usual|hot|distinct]\n",
               stderr);
    return 2;
  }
  Random random(seed);
  kind == "text" ? WriteText(size, keys, random) : WriteEvents(size, keys, random);
  return std::fflush(stdout) != 0 || std::ferror(stdout);
}
