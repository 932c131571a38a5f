#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "joist/model/time.h"
#include "joist/pcollection.h"

namespace joist::internal {

// Tick i is due at start + i * period / per_period.
struct TickSchedule {
  int64_t per_period = 1;
  Duration period{0};
  std::optional<Timestamp> start;  // By default, when the job starts.

  // It ends at whichever comes first.
  int64_t count = std::numeric_limits<int64_t>::max();
  Timestamp end = Timestamp::EndOfGlobalWindow();
};

// The numbers of the ticks, each once it is due and with that timestamp. Unbounded.
PCollection<int64_t> Ticks(const PBegin& begin, const TickSchedule& schedule);

}  // namespace joist::internal
