// From a portable pipeline to a Plan. Pure functions.
#pragma once

#include <cstdint>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "joist/plan/plan.h"

namespace org::apache::beam::model::pipeline::v1 {
class Pipeline;
}

namespace joist::internal {

// The values of --optimizer: off, fusion and full.
enum class Optimization : uint8_t {
  kOff,     // One stage per transform.
  kFusion,  // Combiner lifting, and producer-consumer and sibling fusion.
  kFull,    // Also sinks Flattens, and fuses related groupings into rounds.
};

// Refuses a pipeline that is malformed, or that needs something Joist lacks, with the reason.
absl::Status ValidatePipeline(const org::apache::beam::model::pipeline::v1::Pipeline& pipeline);

// Validates, rewrites and fuses.
absl::StatusOr<Plan> MakePlan(const org::apache::beam::model::pipeline::v1::Pipeline& pipeline,
                              Optimization optimization = Optimization::kFull);

}  // namespace joist::internal
