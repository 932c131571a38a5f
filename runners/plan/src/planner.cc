#include "joist/plan/planner.h"

#include <vector>

#include "fusion/fusion.h"
#include "fusion/rounds.h"
#include "joist/model/status.h"
#include "lower.h"
#include "proto/read_graph.h"
#include "rewrite/rewrites.h"
#include "validate.h"

namespace joist::internal {
namespace {

// All the passes that can refuse a pipeline.
absl::StatusOr<PlanGraph> ReadAndRewrite(const pipeline_pb::Pipeline& pipeline,
                                         Optimization optimization) {
  JOIST_ASSIGN_OR_RETURN(PlanGraph graph, ReadGraph(pipeline));
  JOIST_RETURN_IF_ERROR(ValidateGraph(graph));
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
  if (optimization == Optimization::kFull) {
    FuseRounds(plan);
  } else {
    NumberShuffles(plan);
  }
  return plan;
}

}  // namespace joist::internal
