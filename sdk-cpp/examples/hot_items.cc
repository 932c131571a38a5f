// Every 10 seconds, the item with the most events in the last minute. It replays CSV lines of the
// form user,item,timestamp_ms,amount as a stream, and writes each window as soon as it is complete.

#include <chrono>

#include <joist/joist.h>

#include "csv.h"

using std::chrono::seconds;
using ItemCount = std::pair<int64_t, int64_t>;

int main(int argc, char** argv) {
  joist::Init(argc, argv);
  std::string input;
  std::string output;
  joist::OptionParser parser("Finds the hottest item of each sliding window in some CSV files.");
  parser.Required("input", input, "The files to read: a path or a glob");
  parser.Required("output", output, "The prefix of the files to write");

  const auto time_of = [](std::string_view line) { return Fields(line).Skip(2).Time(); };
  const auto item_of = [](std::string_view line) { return Fields(line).Skip().Number(); };
  const auto is_colder = [](const ItemCount& a, const ItemCount& b) {
    return a.second != b.second ? a.second < b.second : a.first > b.first;
  };
  const auto format = [](const ItemCount& hottest, const joist::ElementInfo& info) {
    return std::to_string(info.window.end.millis()) + "," + std::to_string(hottest.first) + "," +
           std::to_string(hottest.second);
  };

  joist::Pipeline pipeline(parser.Parse(argc, argv));
  const auto lines = pipeline | joist::ReadText(input).Replaying(time_of, seconds(5));
  const auto counts = lines | joist::Map(item_of) |
                      joist::WindowInto(joist::SlidingWindows{seconds(60), seconds(10)}) |
                      joist::Count();
  const auto hottest = counts | joist::CombineGlobally(joist::Max(is_colder)).WithoutDefault();
  hottest | joist::Map(format) | joist::WriteText(output);
  return pipeline.Run().Report();
}
