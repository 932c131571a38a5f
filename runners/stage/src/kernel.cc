#include "joist/stage/kernel.h"

#include <utility>

#include <absl/time/time.h>

#include "joist/model/status.h"
#include "kernels.h"
#include "stage_context.h"

namespace joist::internal {

absl::StatusOr<std::unique_ptr<Kernel>> MakeKernel(const Plan& plan, StageId stage,
                                                   OrderedStore& state, BlockStore& blocks,
                                                   const KernelOptions& options) {
  JOIST_ASSIGN_OR_RETURN(auto context, StageContext::Make(plan, stage, state, blocks, options));
  if (context->stage.kind == Stage::Kind::kTestStream) {
    return MakeTestStreamKernel(std::move(context));
  }
  return MakeStageKernel(std::move(context));
}

std::string DescribeTime(Timestamp time) {
  if (time == Timestamp::Min()) return "the start of time";
  if (time > Timestamp::EndOfGlobalWindow()) return "the end of time";
  if (time == Timestamp::EndOfGlobalWindow()) return "the end of the global window";
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromUnixMillis(time.millis()),
                          absl::UTCTimeZone());
}

}  // namespace joist::internal
