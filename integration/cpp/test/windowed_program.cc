#include "windowed_program.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <random>

namespace joist::test {
namespace {

using Windows = WindowedStep::Windows;
using Work = WindowedStep::Work;
using Values = std::vector<int64_t>;
using Groups = std::map<std::pair<int64_t, IntervalWindow>, Values>;

constexpr size_t kMostRows = 200;

// Tries every start that could hold `time`.
std::vector<IntervalWindow> WindowsAt(const WindowedStep& step, Timestamp time) {
  if (step.windows == Windows::kSessions) return {{time, time + step.size}};
  const Duration period = step.windows == Windows::kFixed ? step.size : step.period;
  std::vector<IntervalWindow> windows;
  for (Timestamp start = time; start + step.size > time; start = start - Duration(1)) {
    const bool is_aligned = (start - step.offset).millis() % period.count() == 0;
    if (is_aligned) windows.push_back({start, start + step.size});
  }
  return windows;
}

Groups MergeSessions(const Groups& apart) {
  Groups merged;
  for (auto next = apart.begin(); next != apart.end();) {
    auto [key, window] = next->first;
    Values values;
    for (; next != apart.end() && next->first.first == key && window.Overlaps(next->first.second);
         ++next) {
      window.end = next->first.second.end;
      values.insert(values.end(), next->second.begin(), next->second.end());
    }
    merged[{key, window}] = values;
  }
  return merged;
}

Groups GroupsOf(const WindowedStep& step, const TimedRows& input) {
  Groups groups;
  for (const auto& [time, row] : input) {
    for (const IntervalWindow& window : WindowsAt(step, time)) {
      groups[{row.first, window}].push_back(row.second);
    }
  }
  return step.windows == Windows::kSessions ? MergeSessions(groups) : groups;
}

Values Join(const Functions& functions, int64_t key, const Values& values) {
  std::vector<std::optional<int64_t>> lefts;
  std::vector<std::optional<int64_t>> rights;
  for (const int64_t value : values) {
    (functions.Filter({key, value}) ? lefts : rights).emplace_back(value);
  }
  if (lefts.empty()) lefts.emplace_back();
  if (rights.empty()) rights.emplace_back();
  Values joined;
  for (const auto& left : lefts) {
    for (const auto& right : rights) joined.push_back(MixJoined(left, right));
  }
  return joined;
}

TimedRows MixWithOwnWindow(const WindowedStep& step, TimedRows rows) {
  std::map<IntervalWindow, Values> sides;
  for (const auto& [time, row] : rows) sides[WindowsAt(step, time).at(0)].push_back(row.second);
  for (auto& [time, row] : rows) {
    const IntervalWindow window = WindowsAt(step, time).at(0);
    row.second = Mix(row.second, step.functions.Summarize(sides[window]));
    row = step.Finish(row, window);
  }
  return rows;
}

class Generator {
 public:
  Generator(uint64_t seed, bool retracts) : random_(seed), retracts_(retracts) {}

  WindowedProgram Generate() {
    WindowedProgram program{.lateness = Duration(retracts_ ? Below(30) : 0)};
    for (int64_t now = -20; now < 100; now += Below(25)) {
      program.script.push_back(RandomArrivals(Timestamp::FromMillis(now)));
    }
    Timestamp earliest_to_come = Timestamp::FromMillis(200);
    for (auto arrivals = program.script.rbegin(); arrivals != program.script.rend(); ++arrivals) {
      arrivals->watermark = earliest_to_come + program.lateness;
      for (const auto& event : arrivals->events) {
        earliest_to_come = std::min(earliest_to_come, event.first);
      }
    }

    TimedRows rows = EventsOf(program);
    for (const size_t length = 1 + Below(3); program.steps.size() < length;) {
      const WindowedStep step = RandomStep();
      TimedRows output = Interpret(step, rows);
      if (output.empty() || output.size() > kMostRows) continue;
      program.steps.push_back(step);
      rows = std::move(output);
    }
    return program;
  }

 private:
  int64_t Below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }

  Arrivals RandomArrivals(Timestamp near) {
    Arrivals arrivals{.events = TimedRows(1 + Below(6)), .processing_time = Duration(Below(8))};
    for (auto& [time, row] : arrivals.events) {
      time = near - Duration(Below(40));
      row = {Below(3), Below(10)};
    }
    return arrivals;
  }

  WindowedStep RandomStep() {
    WindowedStep step{.windows = static_cast<Windows>(Below(3)),
                      .size = Duration(3 + Below(20)),
                      .period = Duration(6 + Below(10)),
                      .offset = Duration(Below(3)),
                      .work = static_cast<Work>(Below(retracts_ ? 3 : 5)),
                      .functions = {.salt = Below(1'000), .keys = 1 + Below(3)},
                      .trigger = static_cast<int>(Below(1'000))};
    const bool needs_other_windows =
        step.work == Work::kSideInput ||
        (step.work == Work::kStatefulSum && step.windows == Windows::kSessions);
    if (needs_other_windows) step.windows = Windows::kFixed;
    return step;
  }

  std::mt19937_64 random_;
  bool retracts_;
};

}  // namespace

Row WindowedStep::Finish(const Row& row, const IntervalWindow& window) const {
  const int64_t value = Mix(row.second, Mix(window.start.millis(), window.end.millis()));
  return functions.Map({Mix(row.first, value), value});
}

int64_t MixJoined(std::optional<int64_t> left, std::optional<int64_t> right) {
  return Mix(left.value_or(-1), right.value_or(-1));
}

WindowedProgram RandomWindowedProgram(uint64_t seed, bool retracts) {
  return Generator(seed, retracts).Generate();
}

TimedRows EventsOf(const WindowedProgram& program) {
  TimedRows events;
  for (const Arrivals& arrivals : program.script) {
    events.insert(events.end(), arrivals.events.begin(), arrivals.events.end());
  }
  return events;
}

TimedRows Interpret(const WindowedStep& step, const TimedRows& input) {
  if (step.work == Work::kSideInput) return MixWithOwnWindow(step, input);
  TimedRows output;
  for (const auto& [scope, values] : GroupsOf(step, input)) {
    const auto& [key, window] = scope;
    Values results = {std::accumulate(values.begin(), values.end(), int64_t{0})};
    if (step.work == Work::kGroup) results = {step.functions.Summarize(values)};
    if (step.work == Work::kJoin) results = Join(step.functions, key, values);
    for (const int64_t result : results) {
      output.emplace_back(window.MaxTimestamp(), step.Finish({key, result}, window));
    }
  }
  return output;
}

}  // namespace joist::test
