// Every 10 seconds, the item with the most events in the last minute. It replays CSV lines of the
// form user,item,timestamp_ms,amount as a stream, and writes each window as soon as it is complete.

#include <algorithm>
#include <chrono>
#include <unordered_map>

#include <joist/joist.h>

#include "csv.h"

using std::chrono::seconds;
using Counts = std::unordered_map<int64_t, int64_t>;  // By item.

Counts Add(Counts total, const Counts& more) {
  for (const auto& [item, count] : more) total[item] += count;
  return total;
}

struct CountItems {
  Counts CreateAccumulator() const { return {}; }
  void AddInput(Counts& counts, int64_t item) const { ++counts[item]; }
  void MergeAccumulators(Counts& counts, const Counts& more) const {
    counts = Add(std::move(counts), more);
  }
  Counts ExtractOutput(const Counts& counts) const { return counts; }
};

struct FormatHottest {
  std::string operator()(const Counts& counts, const joist::ElementInfo& info) const {
    const auto is_colder = [](const auto& a, const auto& b) {
      return a.second != b.second ? a.second < b.second : a.first > b.first;
    };
    const auto [item, count] = *std::max_element(counts.begin(), counts.end(), is_colder);
    return std::to_string(info.window.end.millis()) + "," + std::to_string(item) + "," +
           std::to_string(count);
  }
};

int main(int argc, char** argv) {
  joist::Init(argc, argv);
  std::string input;
  std::string output;
  joist::OptionParser parser("Finds the hottest item of each sliding window in some CSV files.");
  parser.Required("input", input, "The files to read: a path or a glob");
  parser.Required("output", output, "The prefix of the files to write");

  const auto time_of = [](std::string_view line) { return TimeField(line, 2); };
  const auto item_of = [](std::string_view line) { return NumberField(line, 1); };
  const auto add = [](Counts total, const Counts& more) { return Add(std::move(total), more); };

  joist::Pipeline pipeline(parser.Parse(argc, argv));
  const auto lines = pipeline | joist::ReadText(input).Replaying(time_of, seconds(5));
  // Each event is counted once, in its slice of 10 seconds, and a window adds up six slices.
  const auto slices = lines | joist::Map(item_of) |
                      joist::WindowInto(joist::FixedWindows{seconds(10)}) |
                      joist::CombineGlobally(CountItems()).WithoutDefault();
  const auto windows = slices | joist::WindowInto(joist::SlidingWindows{seconds(60), seconds(10)}) |
                       joist::CombineGlobally(add).WithoutDefault();
  windows | joist::Map(FormatHottest()) | joist::WriteText(output);
  return pipeline.Run().Report();
}
