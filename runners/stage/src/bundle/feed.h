// The half of a transaction that differs between kinds of input.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "joist/model/bundle.h"
#include "joist/stage/commit_record.h"
#include "joist/stage/transaction.h"

namespace joist::internal {

// Yields one attempt's input. The methods mean what Transaction's do, on the same threads. By
// default a feed has no timers and no state, and cannot be split.
class Feed {
 public:
  virtual ~Feed() = default;

  virtual absl::StatusOr<std::optional<InputChunk>> NextInput() = 0;

  virtual absl::Status OnTimers(size_t /*endpoint*/, std::string_view /*timers*/) {
    return absl::InvalidArgumentError("A worker set a timer in a stage that has none.");
  }

  // Every request but those for side inputs.
  virtual absl::StatusOr<StatePage> OnState(const StateRequest& request) = 0;

  // The key groups whose user state the attempt may read and write.
  virtual std::vector<int> StateKeyGroups() const { return {}; }

  virtual std::optional<int64_t> SplittableCount() const { return std::nullopt; }

  virtual absl::StatusOr<CommitRecord> Split(const BundleSplit& /*split*/) {
    return absl::InvalidArgumentError("A worker split a bundle that cannot be split.");
  }

  // Returns the record without its bundle id and outputs.
  virtual absl::StatusOr<CommitRecord> Finish(BundleResult result) = 0;
};

// Called once for each attempt.
using FeedFactory = std::function<absl::StatusOr<std::unique_ptr<Feed>>(SdkCaller& sdk)>;

// Work that the runner does on its own. Called once for each attempt, to return the record
// without its bundle id.
using Chore = std::function<absl::StatusOr<CommitRecord>(SdkCaller& sdk)>;

}  // namespace joist::internal
