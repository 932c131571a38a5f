// Whether what one version of a job stored means the same to another.
#pragma once

#include "beam/runner_api.pb.h"
#include "joist/model/coder_spec.h"
#include "joist/model/protos.h"
#include "joist/model/windowing.h"

namespace joist::internal {

// Equality, but for the ids of schemas, which Python and Java draw anew in each process.
bool IsSameCoder(const CoderSpec& a, const CoderSpec& b);
bool AreSameCoders(const ValueCoders& a, const ValueCoders& b);

bool IsSameTrigger(const Trigger& a, const Trigger& b);

// Leaves out the trigger.
bool AreSameRules(const Windowing& a, const Windowing& b);

// An SDK's own window function is code, which an update may change. Only its kind is compared.
bool IsSameWindowFn(const pipeline_pb::FunctionSpec& a, const pipeline_pb::FunctionSpec& b);

}  // namespace joist::internal
