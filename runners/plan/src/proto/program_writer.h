#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fusion/fusion.h"
#include "graph.h"
#include "joist/model/bundle.h"
#include "joist/model/protos.h"
#include "joist/plan/planner.h"

namespace joist::internal {

// Writes the bundle descriptors of one pipeline, which ReadGraph() must have accepted.
class ProgramWriter {
 public:
  explicit ProgramWriter(const pipeline_pb::Pipeline& pipeline) : pipeline_(pipeline) {}

  // Only the source uses the state-backed coder. A sink that forwards a group writes it whole.
  SdkProgram WriteStage(const std::string& id, const PlanGraph& graph, const FusedStage& stage,
                        const std::vector<CollectionId>& sinks, bool has_state_backed_groups) const;

  // Stage::drain_program, for a splittable stage.
  SdkProgram WriteDrainingStage(const std::string& id, const PlanGraph& graph,
                                const FusedStage& stage,
                                const std::vector<CollectionId>& sinks) const;

  // The programs of WindowMapping and Stage::merge_windows. The windows' coders are wire coders.
  SdkProgram WriteWindowMapper(const std::string& id, const Node& reader, const SidePort& side,
                               const CoderSpec& main_window, const CoderSpec& side_window) const;
  SdkProgram WriteWindowMerger(const std::string& id, const std::string& grouping_name,
                               const Strategy& strategy, const CoderSpec& window) const;

  // An environment with alternatives has a capability only if all of them do.
  bool HasCapability(const std::string& environment_id, std::string_view capability) const;

  std::string SerializeEnvironment(const std::string& environment_id) const;

 private:
  const pipeline_pb::Pipeline& pipeline_;
};

// `sinks` index the program's list.
void AnnotateSinks(SdkProgram& program, const std::vector<size_t>& sinks, const std::string& name,
                   const std::string& value);

}  // namespace joist::internal
