#include "job_service.h"

#include <utility>

#include "beam/job_api.grpc.pb.h"
#include "guard/request_limits.h"
#include "job_streams.h"
#include "joist/fnapi/random_id.h"
#include "joist/model/durable_job.h"
#include "joist/model/format.h"
#include "joist/model/rpc.h"
#include "joist/model/status.h"
#include "with_job.h"

namespace joist::internal {
namespace {

using grpc::ServerContext;
using RawPrepareCall = grpc::ServerUnaryStreamer<grpc::ByteBuffer, job_pb::PrepareJobResponse>;

// Positions in job_api.proto.
constexpr int kPrepareMethod = 0;
constexpr int kGetStateStreamMethod = 7;

class JobService final : public job_pb::JobService::Service {
 public:
  // Prepare takes its request as bytes, so that one which is too large is never parsed, and one
  // which cannot be parsed is refused with a reason.
  JobService(const JobServiceConfig& config, JobTable& jobs) : config_(config), jobs_(jobs) {
    MarkMethodStreamed(
        kPrepareMethod,
        new grpc::internal::StreamedUnaryHandler<grpc::ByteBuffer, job_pb::PrepareJobResponse>(
            [this](ServerContext* /*context*/, RawPrepareCall* call) {
              return ToGrpcStatus(ServePrepare(*call));
            }));
    MarkMethodStreamed(kGetStateStreamMethod, streams_.MakeStateHandler().release());
  }

  grpc::Status Run(ServerContext* context, const job_pb::RunJobRequest* request,
                   job_pb::RunJobResponse* response) override {
    if (config_.is_durable) context->AddInitialMetadata(kDurableJobKey, "true");
    const absl::StatusOr<std::string> id = jobs_.Run(request->preparation_id());
    if (id.ok()) response->set_job_id(*id);
    return ToGrpcStatus(id.status());
  }

  grpc::Status GetJobs(ServerContext* /*context*/, const job_pb::GetJobsRequest* /*request*/,
                       job_pb::GetJobsResponse* response) override {
    for (const std::shared_ptr<ServedJob>& job : jobs_.List())
      *response->add_job_info() = job->Describe();
    return grpc::Status::OK;
  }

  grpc::Status GetState(ServerContext* /*context*/, const job_pb::GetJobStateRequest* request,
                        job_pb::JobStateEvent* response) override {
    return WithJob(jobs_, request->job_id(), [&](const ServedJob& job) {
      *response = job.journal().state();
      return grpc::Status::OK;
    });
  }

  grpc::Status GetPipeline(ServerContext* /*context*/, const job_pb::GetJobPipelineRequest* request,
                           job_pb::GetJobPipelineResponse* response) override {
    return WithJob(jobs_, request->job_id(), [&](const ServedJob& job) {
      const std::shared_ptr<const std::string> pipeline = job.pipeline();
      if (pipeline && response->mutable_pipeline()->ParseFromString(*pipeline)) {
        return grpc::Status::OK;
      }
      return grpc::Status(grpc::StatusCode::NOT_FOUND,
                          Format("The server no longer keeps the pipeline of '{}'.", job.id()));
    });
  }

  grpc::Status Cancel(ServerContext* /*context*/, const job_pb::CancelJobRequest* request,
                      job_pb::CancelJobResponse* response) override {
    return WithJob(jobs_, request->job_id(), [&](ServedJob& job) {
      job.Cancel();
      response->set_state(job.journal().state().state());
      return grpc::Status::OK;
    });
  }

  grpc::Status Drain(ServerContext* /*context*/, const job_pb::DrainJobRequest* request,
                     job_pb::DrainJobResponse* response) override {
    return WithJob(jobs_, request->job_id(), [&](ServedJob& job) {
      const absl::Status status = job.Drain();
      response->set_state(job.journal().state().state());
      return ToGrpcStatus(status);
    });
  }

  grpc::Status GetMessageStream(ServerContext* context, const job_pb::JobMessagesRequest* request,
                                grpc::ServerWriter<job_pb::JobMessagesResponse>* writer) override {
    return WithJob(jobs_, request->job_id(), [&](const ServedJob& job) {
      return streams_.StreamMessages(job, *context, *writer);
    });
  }

  grpc::Status GetJobMetrics(ServerContext* /*context*/,
                             const job_pb::GetJobMetricsRequest* request,
                             job_pb::GetJobMetricsResponse* response) override {
    return WithJob(jobs_, request->job_id(), [&](const ServedJob& job) {
      *response->mutable_metrics() = job.Metrics();
      return grpc::Status::OK;
    });
  }

  grpc::Status DescribePipelineOptions(ServerContext* /*context*/,
                                       const job_pb::DescribePipelineOptionsRequest* /*request*/,
                                       job_pb::DescribePipelineOptionsResponse* response) override {
    *response = DescribeOptions();
    return grpc::Status::OK;
  }

 private:
  absl::Status ServePrepare(RawPrepareCall& call) {
    grpc::ByteBuffer bytes;
    if (!call.Read(&bytes)) return absl::InvalidArgumentError("The client sent no request.");
    JOIST_ASSIGN_OR_RETURN(const auto request, ReadWithinLimits(bytes, config_.limits));
    JOIST_ASSIGN_OR_RETURN(Submission submission,
                           AcceptSubmission(request, config_.defaults, config_.temp_directory));
    const std::string id = RandomId("preparation");
    jobs_.PutPrepared(id, std::move(submission));
    job_pb::PrepareJobResponse response;
    response.set_preparation_id(id);
    response.set_staging_session_token(id);
    response.mutable_artifact_staging_endpoint()->set_url(config_.endpoint());
    call.Write(response);
    return absl::OkStatus();
  }

  const JobServiceConfig& config_;
  JobTable& jobs_;
  JobStreams streams_{jobs_};
};

}  // namespace

std::unique_ptr<grpc::Service> MakeJobService(const JobServiceConfig& config, JobTable& jobs) {
  return std::make_unique<JobService>(config, jobs);
}

}  // namespace joist::internal
