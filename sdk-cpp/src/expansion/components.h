// Moves an expanded transform from one pipeline's components into another's.
#pragma once

#include <string>

#include <absl/status/status.h>

#include "beam/expansion_api.pb.h"
#include "joist/model/protos.h"

namespace joist::internal {

// The URN of a TransformNode whose `function` is a serialized ExpansionResponse. It is replaced by
// that expansion when the graph is written, so no runner sees it.
inline constexpr const char* kExpansionNode = "joist:transform:expansion:v1";

// Drops the transforms that are not inside the expanded one, and the collections that it does not
// make. Fails if its subtransforms are not a tree of the components.
absl::Status TrimExpansion(expansion_pb::ExpansionResponse& expansion);

// Changes the id wherever it occurs.
void RenameCollection(const std::string& from, const std::string& to,
                      expansion_pb::ExpansionResponse& expansion);

// Adds all but the expanded transform itself, which it returns. An environment that `components`
// already has is shared, so that runners fuse its transforms and start its workers once.
pipeline_pb::PTransform MergeExpansion(expansion_pb::ExpansionResponse expansion,
                                       pipeline_pb::Components& components);

}  // namespace joist::internal
