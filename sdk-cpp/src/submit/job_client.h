// The client's side of the Job and Artifact APIs.
#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include <absl/status/statusor.h>

#include "joist/model/metrics.h"
#include "joist/pipeline.h"
#include "submit/submission.h"

namespace grpc {
class Channel;
}

namespace joist::internal {

class JobClient {
 public:
  explicit JobClient(const std::string& endpoint);

  // Prepares the job, stages this program if the server asks for it, and runs it. Returns its id.
  absl::StatusOr<std::string> Submit(const job_pb::PrepareJobRequest& request);

  // Prints the job's messages until it ends, or until `stop`, which gives kSuspended. Waits a
  // bounded time for the server of a durable job to restart. The result has no metrics.
  absl::StatusOr<PipelineResult> Wait(const std::string& job_id, bool verbose,
                                      const std::stop_token& stop) const;

  absl::Status Cancel(const std::string& job_id) const;
  absl::Status Drain(const std::string& job_id) const;
  absl::StatusOr<MetricSet> CommittedMetrics(const std::string& job_id) const;

 private:
  std::string endpoint_;
  std::shared_ptr<grpc::Channel> channel_;
  bool is_durable_ = false;  // Whether the submitted job outlives its server.
};

}  // namespace joist::internal
