#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <thread>

#include "catch.h"
#include "engines.h"
#include "io/compressor.h"
#include "joist/io/text.h"
#include "joist/transforms/pardo.h"
#include "surroundings.h"

namespace joist {
namespace {

constexpr int64_t kLines = 40'000;  // Of 100 bytes, so the file is cut into about 250 ranges.

// The embedded harness runs in this process.
std::atomic<int64_t> lines_read = 0;
std::atomic<int64_t> lines_read_past_slow_range = 0;

struct TimeOfLine {
  Timestamp operator()(std::string_view line) const {
    return Timestamp::FromMillis(std::stoll(std::string(line)));
  }
};

// The first 100 lines are slow enough for the runner to try to split and to checkpoint their range.
struct SlowAtFirst {
  void Process(const std::string& /*line*/, const ElementInfo& info) const {
    ++lines_read;
    if (info.timestamp.millis() >= 100) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(15));
    lines_read_past_slow_range = lines_read.load();
  }
};

TEST_CASE("a replay runs only a bounded number of ranges ahead of a slow one") {
  const test::ScratchDirectory directory;
  std::string text;
  for (int64_t time = 0; time < kLines; ++time) {
    std::string line = std::to_string(time);
    line.resize(99, ' ');
    text += line + "\n";
  }
  const Pipeline pipeline({.parallelism = 2});

  pipeline | ReadText(directory.Write("lines", text)).Replaying(TimeOfLine(), Duration(0)) |
      ParDo(SlowAtFirst());

  test::CheckSucceeds(pipeline);
  CHECK(lines_read == kLines);
  CHECK(lines_read_past_slow_range < kLines / 5);
}

TEST_CASE("a replay gives each line of a compressed file once") {
  std::string text;
  for (int64_t i = 0; i < kLines; ++i) text += std::to_string(i) + "\n";
  const auto gzip = internal::CompressorFor(".gz");
  std::string packed(gzip->Add(text));
  packed += gzip->Finish();
  REQUIRE(packed.size() > size_t{32} << 10);  // Enough for several ranges.

  static std::atomic<int64_t> sum;
  sum = 0;
  const test::ScratchDirectory files;
  const Pipeline pipeline;
  pipeline | ReadText(files.Write("events", packed)).Replaying(TimeOfLine(), Duration(0)) |
      Map([](std::string_view line) { return sum += TimeOfLine()(line).millis() + 1; });
  test::CheckSucceeds(pipeline);
  CHECK(sum == kLines * (kLines + 1) / 2);
}

}  // namespace
}  // namespace joist
