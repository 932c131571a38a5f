// A collection's windowing strategy, as plain data.
#pragma once

#include <cstdint>
#include <vector>

#include "joist/model/time.h"

namespace joist::internal {

struct Trigger {
  enum class Kind : uint8_t {
    kDefault,
    kAlways,
    kNever,
    kElementCount,
    kAfterProcessingTime,
    kAfterSynchronizedProcessingTime,
    kAfterEndOfWindow,  // Children: early, late. One that is absent is kNever.
    kAfterAll,
    kAfterAny,
    kAfterEach,
    kOrFinally,  // Children: main, finally.
    kRepeat,     // One child.
  };

  // One step from a pane's first arrival to its firing time: a delay, or an alignment to `period`.
  struct TimeStep {
    Duration delay{0};
    Duration period{0};
    Duration offset{0};
  };

  Kind kind = Kind::kDefault;
  std::vector<Trigger> children;
  int64_t element_count = 0;
  std::vector<TimeStep> time_steps;
  bool has_late_firings = false;  // Without them, kAfterEndOfWindow finishes at its on-time pane.
};

struct Windowing {
  enum class Merging : uint8_t {
    kNone,
    kOverlapping,  // Sessions: interval windows merge where they overlap.
    kBySdk,        // Only the SDK knows how.
  };
  enum class Accumulation : uint8_t {
    kDiscarding,
    kAccumulating,
    kRetracting,  // Of a stage that groups changes, as retractions.h describes.
  };
  enum class OutputTime : uint8_t { kEndOfWindow, kEarliestInPane, kLatestInPane };

  Merging merging = Merging::kNone;
  Trigger trigger;
  Accumulation accumulation = Accumulation::kDiscarding;
  OutputTime output_time = OutputTime::kEndOfWindow;
  Duration allowed_lateness{0};
  bool emit_empty_on_time_pane = true;
  bool emit_empty_final_pane = false;
};

}  // namespace joist::internal
