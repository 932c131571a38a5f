// Turns the progress of all the tasks that feed one task into that of its inputs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include <absl/status/status.h>

#include "parcel.h"

namespace joist::internal {

class TaskInputs {
 public:
  TaskInputs(const Plan& plan, StageId stage, int parallelism);

  absl::Status Note(std::optional<size_t> side_input, const TaskProgress& progress);

  // The main input's, and then each side input's. An input that nothing feeds has ended.
  const std::vector<Timestamp>& watermarks() const { return watermarks_; }

  // Takes over the watermarks of an earlier task, until the senders have spoken again.
  void Restore(const std::vector<Timestamp>& watermarks);

  // What each sender has last said. Noting these gives another task the same view.
  std::vector<Parcel> LatestProgress() const;

  bool has_senders() const;

  // The latest that any sender has seen.
  Timestamp test_clock() const { return test_clock_; }

  // The last that every sender has finished.
  int64_t round() const;

  bool are_exhausted() const;

 private:
  using Senders = std::map<std::pair<StageId, int>, TaskProgress>;

  void Recompute(size_t input);

  std::vector<Senders> inputs_;  // In the order of watermarks().
  std::vector<Timestamp> watermarks_;
  Timestamp test_clock_ = Timestamp::Min();
};

}  // namespace joist::internal
