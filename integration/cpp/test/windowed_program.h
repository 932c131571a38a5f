// Random chains of windowed groupings as plain data, and what each must come to as a batch.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "joist/model/window.h"
#include "random_program.h"

namespace joist::test {

using TimedRows = std::vector<std::pair<Timestamp, Row>>;

// Windows its input, works on each key and window, and maps the results to new keys.
struct WindowedStep {
  enum class Windows : uint8_t { kFixed, kSliding, kSessions };
  enum class Work : uint8_t {
    kGroup,
    kSum,
    kJoin,         // A full outer join of the rows that pass the filter with the others.
    kSideInput,    // Mixes each row with all of its window. Only in fixed windows.
    kStatefulSum,  // Not in sessions.
  };

  // Makes the window a part of the row, and gives the row a new key.
  Row Finish(const Row& row, const IntervalWindow& window) const;

  Windows windows = Windows::kFixed;
  Duration size{0};  // Or the gap of sessions.
  Duration period{0};
  Duration offset{0};  // Less than any size or period.
  Work work = Work::kGroup;
  Functions functions;
  int trigger = 0;  // Picks one, where the program retracts.
};

int64_t MixJoined(std::optional<int64_t> left, std::optional<int64_t> right);

// Some events, and then how far time has come.
struct Arrivals {
  TimedRows events;
  Timestamp watermark;
  Duration processing_time{0};
};

// No event is more than `lateness` behind the watermark, so none is dropped.
struct WindowedProgram {
  std::vector<Arrivals> script;
  Duration lateness{0};
  std::vector<WindowedStep> steps;
};

// Only one that retracts has late events. It has no side inputs and no state.
WindowedProgram RandomWindowedProgram(uint64_t seed, bool retracts);

TimedRows EventsOf(const WindowedProgram& program);
TimedRows Interpret(const WindowedStep& step, const TimedRows& input);

}  // namespace joist::test
