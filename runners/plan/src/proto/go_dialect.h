// Where the pipelines of Beam's Go SDK differ from those of the others.
#pragma once

#include <string>

#include "beam/runner_api.pb.h"
#include "joist/model/protos.h"

namespace joist::internal {

bool IsFromGo(const pipeline_pb::Components& components);

// The payload of a TestStream, as Python and Java would have written it. Go names whichever coder
// came first in the pipeline, and encodes in the nested context with that of the output.
std::string StandardTestStreamPayload(const pipeline_pb::PTransform& stream,
                                      const pipeline_pb::Components& components);

}  // namespace joist::internal
