// Collections, windowing, state and test scripts, as the portable model writes them.
#pragma once

#include <string>
#include <vector>

#include "beam/runner_api.pb.h"
#include "joist/internal/graph.h"
#include "submit/coder_table.h"

namespace joist::internal {

CoderSpec WindowCoderOf(const WindowingNode& windowing);

// All but its environment.
pipeline_pb::WindowingStrategy ToProto(const WindowingNode& windowing, CoderTable& coders);

pipeline_pb::PCollection ToProto(const CollectionNode& node, const std::string& windowing_id,
                                 CoderTable& coders);

// Adds the specs of a stateful ParDo's cells.
void WriteCells(const std::vector<CellSpec>& cells, const ValueCoders& input, CoderTable& coders,
                pipeline_pb::ParDoPayload& payload);

pipeline_pb::TestStreamPayload ToProto(const std::vector<ScriptStep>& script, CoderTable& coders);

}  // namespace joist::internal
