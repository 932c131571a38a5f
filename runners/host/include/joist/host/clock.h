// The only source of time.
#pragma once

#include <cstdint>
#include <memory>

#include "joist/host/executor.h"
#include "joist/model/time.h"

namespace joist::internal {

// Thread-safe.
class Clock {
 public:
  using AlarmId = uint64_t;

  virtual ~Clock() = default;

  // The time of day, which may jump.
  virtual Timestamp Now() const = 0;

  // Calls `ring` once `delay` has passed, never inside this call. It must not block.
  virtual AlarmId SetAlarm(Duration delay, Task ring) = 0;

  // Does nothing to an alarm that has begun to ring.
  virtual void CancelAlarm(AlarmId alarm) = 0;
};

// Destroying it drops the alarms that have not rung.
std::unique_ptr<Clock> MakeSystemClock();

}  // namespace joist::internal
