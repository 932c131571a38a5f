#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>

#include "catch.h"
#include "debug/bundle_recorder.h"
#include "debug/replay_channel.h"
#include "debug/value_text.h"
#include "debug/work_text.h"
#include "joist/harness/iterable.h"
#include "joist/model/encoded.h"
#include "joist/model/row_coder.h"
#include "quiet_channel.h"

namespace joist {
namespace {

struct Money {
  uint8_t cents = 0;
};

struct Visit {
  static constexpr std::array kFieldNames{"user", "age", "coupon", "scores", "at"};

  std::string user;
  int16_t age = 0;
  std::optional<float> coupon;
  std::map<std::string, std::optional<int32_t>> scores;
  Timestamp at;
};

}  // namespace

template <>
struct Coder<Money> {
  static void Encode(const Money& money, ByteWriter& out) { out.PutByte(money.cents); }
  static Money Decode(ByteReader& in) { return {in.GetByte()}; }
};

namespace internal {
namespace {

template <typename T>
std::string TextOf(const T& value) {
  const std::string bytes = Encoded(value);
  ByteReader in(bytes);
  return ValueText(Codec<T>::Spec(), in);
}

TEST_CASE("a value is printed from its encoding") {
  CHECK(TextOf(std::tuple(-1, 2.5, true, std::vector<std::optional<int>>{3, std::nullopt})) ==
        "(-1, 2.5, true, [3, nullopt])");
  CHECK(TextOf(std::string("é\n\x1b")) == R"("é\n\x1b")");
  CHECK(TextOf(Money{200}) == R"(Money"\xc8")");
  CHECK(TextOf(Visit{"ann", -3, {}, {{"a", -1}, {"b", {}}}, Timestamp::FromMillis(7)}) ==
        R"({user: "ann", age: -3, coupon: nullopt, scores: {"a": -1, "b": nullopt}, at: 7 ms})");
}

TEST_CASE("a long value is cut, and not inside a character") {
  std::string accents;
  for (int i = 0; i < 1000; ++i) accents += "é";
  CHECK(TextOf(accents) == '"' + accents.substr(0, kMaxValueTextBytes - 2) + "...");

  const std::string list = TextOf(std::vector<int>(10'000, 7));
  CHECK((list.starts_with("[7, 7, ") && list.ends_with("...")));
  CHECK(list.size() < kMaxValueTextBytes + 10);
}

TEST_CASE("an element is shown with its own time and window") {
  const auto at = Timestamp::FromMillis;
  TypedBatch<int> batch;
  batch.Reserve(2);
  for (const int number : {1, 2}) {
    batch.SetInfo({.timestamp = at(10 * number), .window = {at(number), at(99)}});
    batch.Add(number, {});
  }
  CHECK(ElementLines(batch, 1, Phase::kProcess) ==
        "\n  element: 2\n  timestamp: 20 ms\n  window: [2 ms, 99 ms)");
}

TEST_CASE("a large group is shown as far as it is at hand") {
  ByteWriter group;
  group.PutBigEndian(~uint32_t{0});
  for (const int64_t number : {2, 8, 9, -1}) group.PutVarint(static_cast<uint64_t>(number));
  group.PutBytes("the token for the rest");
  ByteReader in(group.view());
  TypedBatch<Iterable<int>> batch;
  batch.SetInfo({});
  batch.AddDecoded(in);

  CHECK(ElementLines(batch, 0, Phase::kProcess) == "\n  element: [8, 9...");
}

// Gives each read another answer.
class CountingChannel final : public QuietChannel {
 public:
  using QuietChannel::QuietChannel;

  EncodedPage ReadState(const StateRequest& /*request*/) override {
    return {std::to_string(++reads_)};
  }
  std::vector<std::string> ReadSomeState(const std::vector<StateRequest>& requests) override {
    return {ReadState(requests.front()).data};
  }

 private:
  int reads_ = 0;
};

std::string SaveBundle() {
  std::string directory = std::filesystem::temp_directory_path() / "joist-test-XXXXXX";
  REQUIRE(mkdtemp(directory.data()) != nullptr);
  CountingChannel runner({"first", "second"});
  const auto recorder = BundleRecorder::Start(runner, directory, "descriptor", true);
  recorder->Receive();
  recorder->ReadState({.key = "a"});
  recorder->NextBatchLimit(2, 2);
  recorder->ReadSomeState({{.key = "b"}, {.key = "c"}});
  recorder->NextBatchLimit(4, 1);
  recorder->ReadState({.key = "a"});
  recorder->Receive();

  std::ifstream file(std::filesystem::directory_iterator(directory)->path(), std::ios::binary);
  std::filesystem::remove_all(directory);
  return {std::istreambuf_iterator<char>(file), {}};
}

TEST_CASE("a replay gets the same answers and batch sizes, whatever its own clock says") {
  const std::string file = SaveBundle();
  ReplayChannel replay(file);

  CHECK((replay.descriptor() == "descriptor" && replay.checks_coders()));
  CHECK(replay.ReadSomeState({{.key = "b"}, {.key = "c"}}) == std::vector<std::string>{"2"});
  for (const char* const answer : {"1", "3", "3"}) {
    CHECK(replay.ReadState({.key = "a"}).data == answer);
  }
  CHECK_THROWS_WITH(replay.ReadState({.key = "c"}), test::HasText("did not read this"));
  CHECK(replay.NextBatchLimit(2, 1) == 2);
  CHECK(replay.NextBatchLimit(4, 4) == 1);
}

TEST_CASE("a file that is cut anywhere gives whole chunks only, or is refused") {
  const std::string file = SaveBundle();
  const size_t head = file.find("descriptor") + std::size("descriptor") - 1;
  for (size_t size = 0; size <= file.size(); ++size) {
    const std::string_view cut(file.data(), size);
    if (size < head) {
      CHECK_THROWS_AS(ReplayChannel(cut), HarnessError);
      continue;
    }
    ReplayChannel replay(cut);
    for (const std::string chunk : {"first", "second"}) {
      const bool is_whole = cut.find(chunk) != std::string_view::npos;
      CHECK(replay.Receive().value_or("") == (is_whole ? chunk : ""));
    }
  }
}

}  // namespace
}  // namespace internal
}  // namespace joist
