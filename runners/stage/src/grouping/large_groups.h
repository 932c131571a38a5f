#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include "joist/model/bundle.h"
#include "joist/stage/block.h"

namespace joist::internal {

// The values of one attempt's state-backed iterables, which a worker may read any number of times
// until the attempt ends. Thread-safe.
class LargeGroups {
 public:
  // Returns the iterable's token. There is at least one page, and each holds whole values.
  std::string Add(std::vector<Page> pages);

  absl::StatusOr<StatePage> Read(const StateRequest& request) const;

 private:
  mutable absl::Mutex mutex_;
  std::vector<std::vector<Page>> groups_;  // Guarded by mutex_.
};

}  // namespace joist::internal
