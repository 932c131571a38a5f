// Passes that divide a rewritten graph into stages, in the order in which they run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graph.h"
#include "joist/plan/plan.h"

namespace joist::internal {

// Harnesses call each transform from the one before it, and Python's stack ends at 1,000 frames.
inline constexpr int kMaxFusedDepth = 100;

// Whether a node starts a stage.
enum class Break : uint8_t {
  kNone,       // It joins the stage of its input or, if it only routes, needs no stage.
  kShared,     // It starts a stage, which other readers of its input may share.
  kExclusive,  // It starts a stage of its own.
};

// A collection that one stage sends to another.
struct StageFeed {
  StageId stage = 0;
  CollectionId collection = 0;
  bool is_reshuffled = false;  // The user asked for it to pass through the runner.
};

struct FusedStage {
  Stage::Kind kind = Stage::Kind::kElementWise;
  std::optional<NodeId> runner_step;  // The node, if any, that the runner does itself.
  CollectionId source = 0;            // What the runner yields.
  std::string environment;            // Empty if there are no nodes.
  std::vector<NodeId> nodes;          // What the SDK runs, producers first.
  int depth = 0;                      // No chain of `nodes` is longer.
  bool is_shareable = false;          // It starts at a Break::kShared.

  // These are empty until ConnectStages().
  std::vector<StageFeed> feeds;
  std::vector<std::vector<StageFeed>> side_feeds;  // For each side input of each node, in order.
};

// Decides, for each node, whether it may run in the stage that produces its input. Without `fuse`,
// no two SDK transforms share a stage.
std::vector<Break> PlaceFusionBreaks(const PlanGraph& graph, bool fuse);

// Starts a stage at each break, and adds each other node to the stage of its producer.
std::vector<FusedStage> FuseConsumers(const PlanGraph& graph, const std::vector<Break>& breaks);

// Joins stages that read the same collection, so that it is sent and decoded once.
void FuseSiblings(std::vector<FusedStage>& stages);

// Finds the feeds of each stage, looking through Flattens and Reshuffles.
void ConnectStages(const PlanGraph& graph, std::vector<FusedStage>& stages);

// Copies a stage that reads a Flatten into each stage that feeds it, so that the flattened
// collection is never stored. Appends nodes to the graph, which is no longer sorted after that.
void SinkFlattens(PlanGraph& graph, std::vector<FusedStage>& stages);

}  // namespace joist::internal
