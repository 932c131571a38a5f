// Finds the minutes in which a search query is far more or less frequent than just before, from CSV
// lines of the form timestamp_ms,query. A low count may only mean that records are still on their
// way, so a minute is judged when the watermark has passed it. What is missing then is a real dip.
//
// The lines of PREFIX-spikes* and PREFIX-dips* are minute_start_ms,query,count.

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>

#include <joist/joist.h>

#include "csv.h"

constexpr int64_t kMinuteMs = 60'000;
constexpr int64_t kHistoryMinutes = 5;
constexpr int64_t kLeastSteadyCount = 5;  // Rarer queries are too noisy to judge.
constexpr int64_t kFactor = 2;

struct Spikes : joist::Stream<std::string> {};
struct Dips : joist::Stream<std::string> {};

struct Detect {
  using CountsByMinute = std::map<int64_t, int64_t>;
  using Context = joist::ComputationContext<std::string, CountsByMinute, Spikes, Dips>;

  static int64_t MinuteOf(joist::Timestamp time) {
    return std::chrono::floor<std::chrono::minutes>(time - joist::Timestamp()).count();
  }

  static void JudgeWhenComplete(int64_t minute, Context& context) {
    context.SetTimer(std::to_string(minute),
                     joist::Timestamp::FromMillis((minute + 1) * kMinuteMs - 1));
  }

  static void ProcessRecord(const std::string& /*line*/, Context& context) {
    const int64_t minute = MinuteOf(context.timestamp());
    if (++context.state()[minute] == 1) JudgeWhenComplete(minute, context);
  }

  void ProcessTimer(const joist::FiredTimer& timer, Context& context) const {
    const int64_t minute = MinuteOf(timer.time);
    CountsByMinute& counts = context.state();
    if (!end_ms || timer.time.millis() < *end_ms) Judge(minute, counts, context);

    // The next minute may have no record to set its timer. After an empty one the history is void.
    const bool is_active = counts.contains(minute);
    if (is_active) JudgeWhenComplete(minute + 1, context);
    counts.erase(counts.begin(), counts.upper_bound(is_active ? minute - kHistoryMinutes : minute));
    if (counts.empty()) context.ClearState();
  }

  static void Judge(int64_t minute, const CountsByMinute& counts, Context& context) {
    const auto count_at = [&](int64_t at) { return counts.contains(at) ? counts.at(at) : 0; };
    std::vector<int64_t> history;
    for (int64_t age = 1; age <= kHistoryMinutes; ++age) history.push_back(count_at(minute - age));
    const auto [least, most] = std::minmax_element(history.begin(), history.end());
    if (*least < kLeastSteadyCount) return;

    const int64_t count = count_at(minute);
    const std::string report =
        std::to_string(minute * kMinuteMs) + "," + context.key() + "," + std::to_string(count);
    if (count > *most * kFactor) context.Produce<Spikes>(report);
    if (count * kFactor < *least) context.Produce<Dips>(report);
  }

  std::optional<int64_t> end_ms;
};

int main(int argc, char** argv) {
  joist::Init(argc, argv);
  std::string input;
  std::string output;
  int64_t disorder_ms = 2 * kMinuteMs;
  Detect detect;
  joist::OptionParser parser("Finds spikes and dips in the query counts of some CSV files.");
  parser.Required("input", input, "The files to read: a path or a glob");
  parser.Required("output", output, "The prefix of the files to write");
  parser.Optional("disorder_ms", disorder_ms, "How far a line may be behind an earlier one");
  parser.Optional("end_ms", detect.end_ms, "When the log stops, so that its end is not a dip");

  const auto time_of = [](std::string_view line) { return Fields(line).Time(); };
  const auto query_of = [](std::string_view line) {
    return std::string(Fields(line).Skip().Text());
  };

  joist::Pipeline pipeline(parser.Parse(argc, argv));
  const auto lines =
      pipeline | joist::ReadText(input).Replaying(time_of, joist::Duration(disorder_ms));
  const auto reports = lines | joist::Computation(detect, query_of);
  reports.Get<Spikes>() | joist::Named("WriteSpikes", joist::WriteText(output + "-spikes"));
  reports.Get<Dips>() | joist::Named("WriteDips", joist::WriteText(output + "-dips"));
  return pipeline.Run().Report();
}
