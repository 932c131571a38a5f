#include "task_inputs.h"

#include <algorithm>
#include <limits>

#include "task_graph.h"

namespace joist::internal {

TaskInputs::TaskInputs(const Plan& plan, StageId stage, int parallelism)
    : inputs_(plan.stages[stage].side_inputs.size() + 1),
      watermarks_(inputs_.size(), Timestamp::Min()) {
  for (size_t input = 0; input < inputs_.size(); ++input) {
    Destination destination{.stage = stage};
    if (input > 0) destination.side_input = input - 1;
    for (const StageId feeder : FeedersOf(plan, destination)) {
      for (int partition = WidthOf(plan, feeder, parallelism) - 1; partition >= 0; --partition) {
        inputs_[input].try_emplace({feeder, partition}, TaskProgress{feeder, partition});
      }
    }
    Recompute(input);
  }
}

absl::Status TaskInputs::Note(std::optional<size_t> side_input, const TaskProgress& progress) {
  const size_t input = side_input ? *side_input + 1 : 0;
  const std::pair sender(progress.stage, progress.partition);
  if (input >= inputs_.size() || !inputs_[input].contains(sender)) {
    return absl::InternalError("The engine delivered a watermark to the wrong task.");
  }
  inputs_[input][sender] = progress;
  test_clock_ = std::max(test_clock_, progress.test_clock);
  Recompute(input);
  return absl::OkStatus();
}

void TaskInputs::Restore(const std::vector<Timestamp>& watermarks) {
  for (size_t input = 0; input < std::min(watermarks.size(), watermarks_.size()); ++input) {
    watermarks_[input] = std::max(watermarks_[input], watermarks[input]);
  }
}

std::vector<Parcel> TaskInputs::LatestProgress() const {
  std::vector<Parcel> parcels;
  for (size_t input = 0; input < inputs_.size(); ++input) {
    for (const auto& [sender, progress] : inputs_[input]) {
      Parcel& parcel = parcels.emplace_back(Parcel{.progress = progress});
      if (input > 0) parcel.side_input = input - 1;
    }
  }
  return parcels;
}

bool TaskInputs::has_senders() const { return !std::ranges::all_of(inputs_, &Senders::empty); }

int64_t TaskInputs::round() const {
  int64_t least = std::numeric_limits<int64_t>::max();
  for (const Senders& senders : inputs_) {
    for (const auto& [sender, progress] : senders) least = std::min(least, progress.round);
  }
  return least;
}

bool TaskInputs::are_exhausted() const {
  return std::ranges::all_of(inputs_, [](const Senders& senders) {
    return std::ranges::all_of(senders, [](const auto& each) { return each.second.is_exhausted; });
  });
}

void TaskInputs::Recompute(size_t input) {
  Timestamp least = Timestamp::Max();
  for (const auto& [sender, progress] : inputs_[input]) least = std::min(least, progress.watermark);
  watermarks_[input] = std::max(watermarks_[input], least);
}

}  // namespace joist::internal
