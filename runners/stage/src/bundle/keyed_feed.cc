#include "bundle/keyed_feed.h"

#include <algorithm>
#include <utility>

#include <absl/synchronization/mutex.h>

#include "bundle/test_clock_step.h"
#include "grouping/whole_windows.h"
#include "joist/model/status.h"
#include "keyed/keyed_step.h"

namespace joist::internal {
namespace {

absl::StatusOr<std::vector<PinnedBytes>> ReadInput(const KeyedWork& work, int key_group) {
  auto slice = std::partition_point(work.input.begin(), work.input.end(), [&](const Slice& other) {
    return other.key_group < key_group;
  });
  std::vector<PinnedBytes> pages;
  for (; slice != work.input.end() && slice->key_group == key_group; ++slice) {
    JOIST_ASSIGN_OR_RETURN(pages.emplace_back(), slice->page.Read());
  }
  return pages;
}

absl::StatusOr<std::unique_ptr<KeyedStep>> MakeStep(KeyedContext context, const KeyedWork& work) {
  const Stage& stage = context.stage;
  if (stage.deduplicates_for) return MakeDeduplicatingStep(std::move(context), work.ids);
  if (stage.kind == Stage::Kind::kStateful) return MakeStatefulStep(std::move(context));
  if (FiresWholeWindows(stage.windowing)) return MakeWholeWindowGrouping(std::move(context));
  return MakeTriggeredGrouping(std::move(context));
}

class KeyedFeed final : public Feed {
 public:
  KeyedFeed(const Stage& stage, std::shared_ptr<const KeyedWork> work,
            std::unique_ptr<KeyedStep> step)
      : stage_(stage), work_(std::move(work)), step_(std::move(step)) {}

  absl::StatusOr<std::optional<InputChunk>> NextInput() override {
    const absl::MutexLock lock(&mutex_);
    return step_->NextInput();
  }

  absl::Status OnTimers(size_t endpoint, std::string_view timers) override {
    const absl::MutexLock lock(&mutex_);
    return step_->OnTimers(endpoint, timers);
  }

  absl::StatusOr<StatePage> OnState(const StateRequest& request) override {
    const absl::MutexLock lock(&mutex_);
    return step_->OnState(request);
  }

  std::vector<int> StateKeyGroups() const override {
    return stage_.kind == Stage::Kind::kStateful ? work_->key_groups : std::vector<int>();
  }

  absl::StatusOr<CommitRecord> Finish(BundleResult result) override {
    if (!result.residuals.empty()) {
      return absl::InvalidArgumentError(
          "A worker returned unfinished work from a stage that has no splittable DoFn.");
    }
    const absl::MutexLock lock(&mutex_);
    JOIST_ASSIGN_OR_RETURN(KeyedChanges changes, step_->Finish());
    CountDroppedLate(stage_, changes.dropped_late, result.metrics);
    result.metrics.Add(changes.metrics);
    return CommitRecord{.deltas = std::move(changes.deltas),
                        .metrics = std::move(result.metrics),
                        .consumed = work_->input};
  }

 private:
  const Stage& stage_;
  const std::shared_ptr<const KeyedWork> work_;

  absl::Mutex mutex_;
  const std::unique_ptr<KeyedStep> step_;  // Guarded by mutex_.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Feed>> MakeKeyedFeed(const StageContext& context,
                                                    std::shared_ptr<const KeyedWork> work,
                                                    SdkCaller& sdk) {
  KeyedContext keyed{.stage = context.stage,
                     .store = context.state,
                     .sdk = sdk,
                     .key_group_count = context.plan.key_groups,
                     .key_groups = work->key_groups,
                     .read_input = [work](int key_group) { return ReadInput(*work, key_group); },
                     .input_watermark = work->input_watermark,
                     .output_watermark = work->output_watermark,
                     .now = work->now,
                     .multimap_values = context.stage.multimap_values};
  JOIST_ASSIGN_OR_RETURN(std::unique_ptr<KeyedStep> step, MakeStep(std::move(keyed), *work));
  if (context.sdk_clock && !context.stage.timer_families.empty()) {
    JOIST_ASSIGN_OR_RETURN(step, OnTestClock(context, work->now, std::move(step)));
  }
  return std::make_unique<KeyedFeed>(context.stage, std::move(work), std::move(step));
}

}  // namespace joist::internal
