// Looks at the bundles that pass between the engine and a job's workers.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "joist/fnapi/worker.h"
#include "joist/plan/plan.h"
#include "watch/element_sampler.h"

namespace joist::internal {

struct WatchOptions {
  ElementSampler& sampler;  // Must outlive the workers.
  uint64_t max_element_bytes = 0;
  std::optional<std::chrono::seconds> stuck_timeout;
  std::map<std::string, std::string> transform_names;  // By id.
  std::function<void(const std::string&)> on_warning;  // Called from any thread.
};

// The same workers, except that their attempts
//   - offer their output to the sampler, and fail on an element that is too large;
//   - warn when they are stuck, and fail when that has lasted too long;
//   - do not count the elements of a collection that an earlier stage counts.
std::unique_ptr<WorkerFactory> WatchWorkers(std::unique_ptr<WorkerFactory> workers,
                                            const Plan& plan, WatchOptions options);

}  // namespace joist::internal
