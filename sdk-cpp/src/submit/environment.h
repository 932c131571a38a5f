// Where the workers that run a program's C++ functions are to come from.
#pragma once

#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "beam/runner_api.pb.h"
#include "joist/harness/worker.h"
#include "joist/model/protos.h"
#include "joist/options.h"

namespace joist::internal {

struct CppEnvironment {
  pipeline_pb::Environment proto;
  std::unique_ptr<LoopbackPool> pool;  // Only for LOOPBACK.
};

// The type that the options name, in upper case, or else the one that suits the runner.
std::string EnvironmentType(const PipelineOptions& options, bool runner_is_embedded);

absl::StatusOr<CppEnvironment> MakeEnvironment(const PipelineOptions& options,
                                               bool runner_is_embedded);

}  // namespace joist::internal
