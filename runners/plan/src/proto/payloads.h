// Reads the messages that hang off a transform or a collection.
#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "beam/runner_api.pb.h"
#include "graph.h"
#include "joist/model/proto_conversion.h"

namespace joist::internal {

// Whether a transform of this kind has a ParDoPayload, or a CombinePayload.
absl::Status ReadHorizon(const std::string& payload, Node& node);

bool HasParDoPayload(const std::string& transform_urn);
bool HasCombinePayload(const std::string& transform_urn);

// The coders that an SDK looks up to run the DoFn, beside those of its collections and timers.
std::vector<std::string> CoderIdsIn(const pipeline_pb::ParDoPayload& payload);

// An error names `user`, the transform that needs the coder.
absl::StatusOr<CoderSpec> ReadCoder(const CoderMap& coders, const std::string& id,
                                    const Label& user);

// These complete a node whose label and ports are set. ReadParDo() moves out its side inputs.
absl::Status ReadParDo(const std::string& payload, const CoderMap& coders, Node& node);
absl::Status ReadTestStream(const std::string& payload, const CoderMap& coders, Node& node);

absl::StatusOr<CoderSpec> ReadAccumulatorCoder(const std::string& payload, const CoderMap& coders,
                                               const Label& combiner);

absl::StatusOr<Strategy> ReadStrategy(const pipeline_pb::WindowingStrategy& proto,
                                      const Label& user);

}  // namespace joist::internal
