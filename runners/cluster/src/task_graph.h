// How a plan's stages are cut into tasks. The Java of joist.cluster follows the same rules.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>

#include "joist/plan/plan.h"
#include "joist/stage/portable_books.h"

namespace joist::internal {

// The stages that send to an input.
inline std::set<StageId> FeedersOf(const Plan& plan, const Destination& input) {
  std::set<StageId> feeders;
  for (const Stage& stage : plan.stages) {
    for (const StageOutput& output : stage.outputs) {
      if (std::ranges::count(output.destinations, input) > 0) feeders.insert(stage.id);
    }
  }
  return feeders;
}

// How many tasks a stage has. With no main input there is nothing to share out.
inline int WidthOf(const Plan& plan, StageId stage, int parallelism) {
  return FeedersOf(plan, {.stage = stage}).empty() ? 1 : parallelism;
}

// This is how Flink assigns its own key groups, so each of them can keep one of ours.
inline KeyGroupRange KeyGroupsOf(const Plan& plan, int partition, int width) {
  const auto first_of = [&](int index) { return (index * plan.key_groups + width - 1) / width; };
  return {first_of(partition), first_of(partition + 1)};
}

inline bool HasTestStream(const Plan& plan) {
  return std::ranges::count(plan.stages, Stage::Kind::kTestStream, &Stage::kind) > 0;
}

}  // namespace joist::internal
