// The two implementations of Kernel, between which MakeKernel() chooses.
#pragma once

#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "joist/model/time.h"
#include "joist/stage/kernel.h"
#include "stage_context.h"

namespace joist::internal {

// For every stage but a TestStream.
absl::StatusOr<std::unique_ptr<Kernel>> MakeStageKernel(
    std::shared_ptr<const StageContext> context);

absl::StatusOr<std::unique_ptr<Kernel>> MakeTestStreamKernel(
    std::shared_ptr<const StageContext> context);

// For messages: a date, or the name of one of the ends of time.
std::string DescribeTime(Timestamp time);

}  // namespace joist::internal
