// Each user's sessions, from CSV lines of the form user,item,timestamp_ms,amount. A session ends
// after 30 minutes without an event.

#include <chrono>

#include <joist/joist.h>

#include "csv.h"

struct Activity {
  int64_t events = 0;
  int64_t amount = 0;
};

using UserActivity = std::pair<int64_t, Activity>;

int main(int argc, char** argv) {
  joist::Init(argc, argv);
  std::string input;
  std::string output;
  joist::OptionParser parser("Finds each user's sessions in some CSV files.");
  parser.Required("input", input, "The files to read: a path or a glob");
  parser.Required("output", output, "The prefix of the files to write");

  const auto parse = [](std::string_view line, joist::Emitter<UserActivity>& emit) {
    Fields fields(line);
    const int64_t user = fields.Number();
    const joist::Timestamp time = fields.Skip().Time();
    emit.At(time, {user, {1, fields.Number()}});
  };
  const auto add = [](const Activity& a, const Activity& b) {
    return Activity{a.events + b.events, a.amount + b.amount};
  };
  const auto format = [](const UserActivity& session, const joist::ElementInfo& info) {
    const auto& [user, activity] = session;
    return std::to_string(user) + "," + std::to_string(info.window.start.millis()) + "," +
           std::to_string(info.window.end.millis()) + "," + std::to_string(activity.events) + "," +
           std::to_string(activity.amount);
  };

  joist::Pipeline pipeline(parser.Parse(argc, argv));
  const auto events = pipeline | joist::ReadText(input) | joist::ParDo(parse);
  const auto sessions = events | joist::WindowInto(joist::Sessions{std::chrono::minutes(30)}) |
                        joist::CombinePerKey(add);
  sessions | joist::Map(format) | joist::WriteText(output);
  return pipeline.Run().Report();
}
