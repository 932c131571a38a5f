#include "lower.h"

#include <map>
#include <string>
#include <string_view>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "joist/model/drain.h"
#include "joist/model/format.h"
#include "wire_coders.h"

namespace joist::internal {
namespace {

// What one stage sends, and to where.
using Routes = std::map<CollectionId, std::vector<Destination>>;

std::vector<Routes> RouteOutputs(const std::vector<FusedStage>& stages) {
  std::vector<Routes> routes(stages.size());
  for (StageId id = 0; id < stages.size(); ++id) {
    for (const StageFeed& feed : stages[id].feeds) {
      routes[feed.stage][feed.collection].push_back({.stage = id});
    }
    for (size_t side = 0; side < stages[id].side_feeds.size(); ++side) {
      for (const StageFeed& feed : stages[id].side_feeds[side]) {
        routes[feed.stage][feed.collection].push_back({.stage = id, .side_input = side});
      }
    }
  }
  return routes;
}

// From "Write/Impl/Shard/Group" to "Write/.../Group".
std::string Abbreviate(std::string_view name) {
  const size_t first = name.find('/');
  const size_t last = name.rfind('/');
  if (first == last) return std::string(name);
  return Format("{}/...{}", name.substr(0, first), name.substr(last));
}

class Lowering {
 public:
  Lowering(const PlanGraph& graph, const ProgramWriter& writer) : graph_(graph), writer_(writer) {
    plan_.temporary_directories = graph.temporary_directories;
  }

  void Add(const FusedStage& fused, Routes routes) {
    Stage stage{.id = plan_.stages.size(), .kind = fused.kind};
    AddNames(fused, stage);
    AddInput(fused, stage);
    if (fused.kind == Stage::Kind::kTestStream && fused.runner_step) {
      const Node& script = graph_.nodes[*fused.runner_step];
      stage.test_stream = script.test_stream;
      for (const Port& port : script.outputs) AddOutput(port.collection, routes, stage);
    } else {
      std::vector<CollectionId> sinks;
      for (const auto& [collection, destinations] : routes) sinks.push_back(collection);
      for (const CollectionId sink : sinks) AddOutput(sink, routes, stage);
      if (!fused.nodes.empty()) AddProgram(fused, sinks, stage);
    }
    plan_.stages.push_back(std::move(stage));
  }

  Plan Finish() { return std::move(plan_); }

 private:
  void AddNames(const FusedStage& fused, Stage& stage) {
    std::vector<std::string>& names = stage.transform_names;
    if (fused.runner_step) names.push_back(graph_.nodes[*fused.runner_step].label.name);
    size_t last = 0;  // Of the user's, as opposed to those that only transcode.
    for (const NodeId node : fused.nodes) {
      if (graph_.nodes[node].origin) last = names.size();
      names.push_back(graph_.nodes[node].label.name);
    }

    std::string base = Abbreviate(names.front());
    if (last > 0) base += " -> " + Abbreviate(names[last]);
    stage.name = base;
    while (!name_uses_.try_emplace(stage.name, 1).second) {
      stage.name = Format("{} #{}", base, ++name_uses_[base]);
    }
  }

  void AddInput(const FusedStage& fused, Stage& stage) {
    const bool is_grouping = fused.kind == Stage::Kind::kGrouping && fused.runner_step;
    const CollectionId input =
        is_grouping ? graph_.nodes[*fused.runner_step].input() : fused.source;
    const Strategy& strategy = graph_.StrategyOf(input);
    stage.input = WireCoders(graph_.collections[input].coders);
    stage.is_bounded = graph_.collections[input].is_bounded;
    stage.windowing = strategy.windowing;
    if (fused.runner_step) stage.deduplicates_for = graph_.nodes[*fused.runner_step].horizon;
    if (!is_grouping) {
      stage.windowing.merging = Windowing::Merging::kNone;  // Only a grouping merges.
    } else if (const auto& retracting = graph_.nodes[*fused.runner_step].retracting) {
      stage.windowing = *retracting;
    } else if (stage.windowing.merging == Windowing::Merging::kBySdk) {
      stage.merge_windows = Use(writer_.WriteWindowMerger(Format("stage{}-merge-windows", stage.id),
                                                          stage.transform_names.front(), strategy,
                                                          stage.input.window));
    }
  }

  void AddOutput(CollectionId id, Routes& routes, Stage& stage) const {
    const Collection& collection = graph_.collections[id];
    stage.outputs.push_back({.collection = collection.name,
                             .coders = WireCoders(collection.coders),
                             .destinations = std::move(routes[id])});
  }

  void AddProgram(const FusedStage& fused, const std::vector<CollectionId>& sinks, Stage& stage) {
    stage.has_state_backed_groups =
        fused.kind == Stage::Kind::kGrouping &&
        writer_.HasCapability(fused.environment, urn::kStateBackedIterableCoder);
    stage.program = Use(writer_.WriteStage(Format("stage{}", stage.id), graph_, fused, sinks,
                                           stage.has_state_backed_groups));
    if (fused.kind == Stage::Kind::kSplittable &&
        writer_.HasCapability(fused.environment, urn::kTruncateSized)) {
      stage.drain_program =
          writer_.WriteDrainingStage(Format("stage{}-drain", stage.id), graph_, fused, sinks);
    }
    for (const NodeId id : fused.nodes) {
      const Node& node = graph_.nodes[id];
      stage.needs_time_sorted_input |= node.needs_time_sorted_input;
      stage.needs_stable_input |= node.needs_stable_input;
      for (const NamedTimerFamily& timers : node.timer_families) {
        stage.timer_families.push_back(timers.family);
      }
      for (const SidePort& side : node.side_inputs) AddSideInput(node, side, stage);
    }
  }

  void AddSideInput(const Node& reader, const SidePort& port, Stage& stage) {
    const Collection& collection = graph_.collections[port.collection];
    SideInput side{.transform_id = reader.label.id,
                   .name = port.tag,
                   .is_multimap = port.is_multimap,
                   .coders = WireCoders(collection.coders),
                   .windowing = graph_.StrategyOf(port.collection).windowing,
                   .is_bounded = collection.is_bounded,
                   .main_window = stage.input.window};
    if (!IsGlobalWindow(side.coders.window)) {
      const std::string id = Format("stage{}-map-windows{}", stage.id, stage.side_inputs.size());
      side.mapping.kind = WindowMapping::Kind::kBySdk;
      side.mapping.program =
          Use(writer_.WriteWindowMapper(id, reader, port, side.main_window, side.coders.window));
    }
    stage.side_inputs.push_back(std::move(side));
  }

  // The plan lists only the environments that it runs something in.
  SdkProgram Use(SdkProgram program) {
    const auto [entry, is_new] = plan_.environments.try_emplace(program.environment_id);
    if (is_new) entry->second = writer_.SerializeEnvironment(program.environment_id);
    return program;
  }

  const PlanGraph& graph_;
  const ProgramWriter& writer_;
  Plan plan_;
  absl::flat_hash_map<std::string, int> name_uses_;
};

}  // namespace

Plan Lower(const PlanGraph& graph, const std::vector<FusedStage>& stages,
           const ProgramWriter& writer) {
  std::vector<Routes> routes = RouteOutputs(stages);
  Lowering lowering(graph, writer);
  for (StageId id = 0; id < stages.size(); ++id) lowering.Add(stages[id], std::move(routes[id]));
  return lowering.Finish();
}

}  // namespace joist::internal
