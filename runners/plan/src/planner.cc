#include "joist/plan/planner.h"

#include <algorithm>
#include <vector>

#include "fusion/fusion.h"
#include "fusion/rounds.h"
#include "joist/model/compact_values.h"
#include "joist/model/packs.h"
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

// Wherever an output goes only to groupings of bounded input.
void AskForCompactChunks(Plan& plan, const ProgramWriter& writer) {
  const auto is_batch_grouping = [&](const Destination& to) {
    const Stage& reader = plan.stages[to.stage];
    return !to.side_input && reader.kind == Stage::Kind::kGrouping && reader.is_bounded;
  };
  for (Stage& stage : plan.stages) {
    if (!stage.program) continue;
    if (!writer.HasCapability(stage.program->environment_id, urn::kCompactChunks)) continue;
    std::vector<size_t> sinks;
    for (size_t i = 0; i < stage.outputs.size(); ++i) {
      const std::vector<Destination>& readers = stage.outputs[i].destinations;
      if (!readers.empty() && std::ranges::all_of(readers, is_batch_grouping)) sinks.push_back(i);
    }
    AnnotateSinks(*stage.program, sinks, urn::kCompactChunks, std::to_string(plan.key_groups));
  }
}

// All the passes that can refuse a pipeline.
absl::StatusOr<PlanGraph> ReadAndRewrite(const pipeline_pb::Pipeline& pipeline,
                                         Optimization optimization) {
  JOIST_ASSIGN_OR_RETURN(PlanGraph graph, ReadGraph(pipeline));
  // Go calls the output of every DoFn that can pause unbounded, and offers no way to say otherwise.
  JOIST_RETURN_IF_ERROR(ValidateGraph(graph, /*sources_may_end=*/IsFromGo(pipeline.components())));
  JOIST_RETURN_IF_ERROR(PlanRetractions(graph));
  const auto can_pack = [&](const std::string& environment) {
    return optimization == Optimization::kFull &&
           ProgramWriter(pipeline).HasCapability(environment, urn::kMergePacks);
  };
  if (optimization != Optimization::kOff) LiftCombiners(graph, can_pack);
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

  const ProgramWriter writer(pipeline);
  Plan plan = Lower(graph, stages, writer);
  plan.key_groups = KeyGroupsFor(plan);
  for (Stage& stage : plan.stages) stage.multimap_values = MultimapValuesOf(stage);
  if (optimization == Optimization::kFull) {
    FuseRounds(plan);
    AskForCompactChunks(plan, writer);
  } else {
    NumberShuffles(plan);
  }
  return plan;
}

}  // namespace joist::internal
