#include "joist/plan/planner.h"

#include <algorithm>
#include <vector>

#include "fusion/fusion.h"
#include "fusion/rounds.h"
#include "joist/model/status.h"
#include "lower.h"
#include "proto/go_dialect.h"
#include "proto/multimap_values.h"
#include "proto/read_graph.h"
#include "rewrite/rewrites.h"
#include "validate.h"

namespace joist::internal {
namespace {

// A bounded grouping sorts one key group at a time, and spills a second time if that does not fit
// in memory. A stream's blocks are small, and would pay more for the longer index.
int KeyGroupsFor(const Plan& plan) {
  constexpr int kBoundedKeyGroups = 512;
  const bool is_bounded = std::all_of(plan.stages.begin(), plan.stages.end(),
                                      [](const Stage& stage) { return stage.is_bounded; });
  return is_bounded ? kBoundedKeyGroups : plan.key_groups;
}

// All the passes that can refuse a pipeline.
absl::StatusOr<PlanGraph> ReadAndRewrite(const pipeline_pb::Pipeline& pipeline,
                                         Optimization optimization) {
  JOIST_ASSIGN_OR_RETURN(PlanGraph graph, ReadGraph(pipeline));
  // Go calls the output of every DoFn that can pause unbounded, and offers no way to say otherwise.
  JOIST_RETURN_IF_ERROR(ValidateGraph(graph, /*sources_may_end=*/IsFromGo(pipeline.components())));
  JOIST_RETURN_IF_ERROR(PlanRetractions(graph));
  if (optimization != Optimization::kOff) LiftCombiners(graph);
  JOIST_RETURN_IF_ERROR(AlignCoders(graph));
  ExpandSplittables(graph);
  return graph;
}

}  // namespace

absl::Status ValidatePipeline(const pipeline_pb::Pipeline& pipeline) {
  return ReadAndRewrite(pipeline, Optimization::kOff).status();
}

absl::StatusOr<Plan> MakePlan(const pipeline_pb::Pipeline& pipeline, Optimization optimization) {
  JOIST_ASSIGN_OR_RETURN(PlanGraph graph, ReadAndRewrite(pipeline, optimization));

  const std::vector<Break> breaks = PlaceFusionBreaks(graph, optimization != Optimization::kOff);
  std::vector<FusedStage> stages = FuseConsumers(graph, breaks);
  FuseSiblings(stages);
  ConnectStages(graph, stages);
  if (optimization == Optimization::kFull) SinkFlattens(graph, stages);

  Plan plan = Lower(graph, stages, ProgramWriter(pipeline));
  plan.key_groups = KeyGroupsFor(plan);
  for (Stage& stage : plan.stages) stage.multimap_values = MultimapValuesOf(stage);
  if (optimization == Optimization::kFull) {
    FuseRounds(plan);
  } else {
    NumberShuffles(plan);
  }
  return plan;
}

}  // namespace joist::internal
