// Each team's score in each hour of a game, from CSV lines of the form
// player,team,timestamp_ms,points. It reports running scores during the hour, the result at its
// end, and corrections for two more hours as players who were offline report in.
//
// The output's lines are hour_start_ms,team,pane,timing,score. A team's latest pane counts.

#include <array>
#include <chrono>

#include <joist/joist.h>

#include "csv.h"

using std::chrono::hours;
using Score = std::pair<std::string, int64_t>;

struct FormatScore {
  std::string operator()(const Score& score, const joist::ElementInfo& info) const {
    constexpr std::array kTimings{"early", "on_time", "late"};
    return std::to_string(info.window.start.millis()) + "," + score.first + "," +
           std::to_string(info.pane.index) + "," +
           kTimings.at(static_cast<size_t>(info.pane.timing)) + "," + std::to_string(score.second);
  }
};

int main(int argc, char** argv) {
  joist::Init(argc, argv);
  std::string input;
  std::string output;
  joist::OptionParser parser("Keeps the hourly scores of the teams in some CSV files.");
  parser.Required("input", input, "The files to read: a path or a glob");
  parser.Required("output", output, "The prefix of the files to write");

  const auto time_of = [](std::string_view line) { return Fields(line).Skip(2).Time(); };
  const auto parse = [](std::string_view line) {
    return Score(Fields(line).Skip().Text(), Fields(line).Skip(3).Number());
  };
  const joist::AfterCount any_news(1);
  const auto hourly =
      joist::WindowInto(joist::FixedWindows{hours(1)})
          .Triggering(joist::AfterWatermark().WithEarlyFirings(any_news).WithLateFirings(any_news))
          .WithAllowedLateness(hours(2))
          .Accumulating();

  joist::Pipeline pipeline(parser.Parse(argc, argv));
  const auto lines = pipeline | joist::ReadText(input).Replaying(time_of, std::chrono::minutes(1));
  const auto scores = lines | joist::Map(parse) | hourly | joist::CombinePerKey(joist::Sum());
  scores | joist::Map(FormatScore()) | joist::WriteText(output);
  return pipeline.Run().Report();
}
