// How a call of the Job API finds the job that it names.
#pragma once

#include <memory>
#include <string>

#include <absl/functional/function_ref.h>
#include <grpcpp/grpcpp.h>

#include "job_table.h"
#include "joist/model/rpc.h"

namespace joist::internal {

// The job outlives `serve`, even if the table forgets it meanwhile.
inline grpc::Status WithJob(const JobTable& jobs, const std::string& job_id,
                            absl::FunctionRef<grpc::Status(ServedJob&)> serve) {
  const absl::StatusOr<std::shared_ptr<ServedJob>> job = jobs.Find(job_id);
  return job.ok() ? serve(**job) : ToGrpcStatus(job.status());
}

}  // namespace joist::internal
