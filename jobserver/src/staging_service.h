// Fetches a prepared job's dependencies from its client.
#pragma once

#include <memory>

#include <grpcpp/impl/service_type.h>

#include "job_table.h"

namespace joist::internal {

// Beam's ArtifactStagingService. A preparation whose staging fails is forgotten.
std::unique_ptr<grpc::Service> MakeStagingService(JobTable& jobs, const ServerLimits& limits);

}  // namespace joist::internal
