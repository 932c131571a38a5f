// How many sessions there are of each length in minutes, from CSV lines of the form
// user,item,timestamp_ms,amount. A session ends after 30 minutes without an event.
//
// The output is a log of changes: `+,MINUTES,SESSIONS` adds a row of the table, and
// `-,MINUTES,SESSIONS` takes one back. With --mode streaming, a session counts from its first event
// on, and is retracted each time that it grows. In every mode the log adds up to the same table.

#include <chrono>

#include <joist/joist.h>

#include "csv.h"

using Row = std::pair<int64_t, int64_t>;

constexpr std::chrono::minutes kGap{30};

int main(int argc, char** argv) {
  joist::Init(argc, argv);
  std::string input;
  std::string output;
  joist::OptionParser parser("Counts the sessions in some CSV files by their length.");
  parser.Required("input", input, "The files to read: a path or a glob");
  parser.Required("output", output, "The prefix of the files to write");

  const auto parse = [](std::string_view line, joist::Emitter<int64_t>& users) {
    users.At(Fields(line).Skip(2).Time(), Fields(line).Number());
  };
  const auto length = [](int64_t /*user*/, const joist::ElementInfo& info) {
    return int64_t{(info.window.end - kGap - info.window.start) / std::chrono::minutes(1)};
  };
  const auto format = [](const joist::Change<Row>& change) {
    const auto& [minutes, sessions] = change.value;
    return (change.is_retraction ? "-," : "+,") + std::to_string(minutes) + "," +
           std::to_string(sessions);
  };

  joist::Pipeline pipeline(parser.Parse(argc, argv));
  const auto sessions = pipeline | joist::ReadText(input) | joist::ParDo(parse) |
                        joist::WindowInto(joist::Sessions{kGap}).Triggering(joist::Always()) |
                        joist::WithRetractions() | joist::Distinct();
  const auto table = sessions | joist::Map(length) |
                     joist::WindowInto(joist::GlobalWindows()).Triggering(joist::Always()) |
                     joist::Count();
  table | joist::ToChanges() | joist::Map(format) | joist::WriteText(output);
  return pipeline.Run().Report();
}
