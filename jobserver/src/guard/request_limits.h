// Refuses a submission that is beyond the server's limits, before any work is spent on it.
#pragma once

#include <absl/status/statusor.h>
#include <grpcpp/support/byte_buffer.h>

#include "beam/job_api.pb.h"
#include "joist/jobserver/limits.h"
#include "joist/model/protos.h"

namespace joist::internal {

// Parses the request, and consumes `bytes`. A refusal names the limit and its flag.
absl::StatusOr<job_pb::PrepareJobRequest> ReadWithinLimits(grpc::ByteBuffer& bytes,
                                                           const ServerLimits& limits);

}  // namespace joist::internal
