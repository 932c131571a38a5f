// The client's side of the Job and Artifact APIs.
#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "joist/model/job_channel.h"
#include "joist/model/metrics.h"
#include "joist/model/stage_progress.h"
#include "joist/pipeline.h"
#include "submit/submission.h"

namespace joist::internal {

class JobClient {
 public:
  // By default, with the credentials that the environment names.
  static absl::StatusOr<JobClient> Connect(const std::string& endpoint,
                                           const std::string& token = "");

  // Prepares the job, stages this program if the server asks for it, and runs it. Returns its id.
  absl::StatusOr<std::string> Submit(const job_pb::PrepareJobRequest& request);

  // Shows the job's messages and progress until it ends, or until `stop`, which gives kSuspended.
  // Waits a bounded time for the server of a durable job to restart. The result has no metrics.
  absl::StatusOr<PipelineResult> Wait(const std::string& job_id, bool verbose,
                                      const std::stop_token& stop) const;

  absl::Status Cancel(const std::string& job_id) const;
  absl::Status Drain(const std::string& job_id) const;
  absl::StatusOr<MetricSet> CommittedMetrics(const std::string& job_id) const;

 private:
  JobClient(std::string endpoint, std::shared_ptr<grpc::Channel> channel, bool has_credentials);

  // Empty if the server does not say.
  std::vector<StageProgress> FetchProgress(const std::string& job_id,
                                           const std::stop_token& stop) const;

  std::string endpoint_;
  std::shared_ptr<grpc::Channel> channel_;
  bool has_credentials_;
  bool is_durable_ = false;  // Whether the submitted job outlives its server.
};

}  // namespace joist::internal
