#pragma once

#include <memory>

#include "joist/host/clock.h"
#include "joist/host/disk.h"
#include "joist/host/executor.h"
#include "joist/local/engine.h"

namespace joist::internal {

// An engine that reaches the outside only through these three and its jobs' workers. The clock's
// alarms and the executor's tasks must have ended before the engine is destroyed.
std::unique_ptr<Engine> MakeEngine(const EngineOptions& options, Clock& clock, Disk& disk,
                                   Executor& executor);

}  // namespace joist::internal
