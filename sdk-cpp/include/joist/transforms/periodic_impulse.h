#pragma once

#include <optional>

#include "joist/model/time.h"
#include "joist/pcollection.h"

namespace joist {

// An unbounded collection of the times start, start + interval, and so on. Each is emitted once the
// clock has reached it, and is its own timestamp. Times in the past come as fast as they are taken.
class PeriodicImpulse : public internal::BuiltIn {
 public:
  explicit PeriodicImpulse(Duration interval) : BuiltIn("PeriodicImpulse"), interval_(interval) {}

  // By default, when the job starts.
  PeriodicImpulse StartingAt(Timestamp start) const;

  // Leaves out `end` and all later times. By default it never ends.
  PeriodicImpulse Until(Timestamp end) const;

  PCollection<Timestamp> Expand(const PBegin& begin) const;

 private:
  Duration interval_;
  std::optional<Timestamp> start_;
  Timestamp end_ = Timestamp::EndOfGlobalWindow();
};

}  // namespace joist
