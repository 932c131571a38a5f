#pragma once

#include <map>
#include <string>

#include "joist/model/coder_spec.h"
#include "joist/plan/plan.h"

namespace joist::internal {

// The value coders of the maps and multimaps of a stage's DoFn, by name. An SDK encodes state
// with its own coders whatever the descriptor says, so these have no length prefix added.
std::map<std::string, CoderSpec> MultimapValuesOf(const Stage& stage);

}  // namespace joist::internal
