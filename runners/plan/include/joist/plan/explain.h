// A pipeline and its plan, shown in the user's transform names.
#pragma once

#include <cstdint>
#include <string>

#include "joist/plan/plan.h"
#include "joist/plan/planner.h"

namespace joist::internal {

enum class ExplainFormat : uint8_t { kText, kJson, kDot };

// The graph as the user wrote it, then the stages of `plan`, which was made from it.
std::string Explain(const org::apache::beam::model::pipeline::v1::Pipeline& pipeline,
                    const Plan& plan, ExplainFormat format);

}  // namespace joist::internal
