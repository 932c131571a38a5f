// A job server, as the subcommands call it.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "beam/job_api.grpc.pb.h"
#include "joist/model/protos.h"
#include "joist/model/status.h"

namespace joist::internal {

class RemoteServer {
 public:
  using Stub = job_pb::JobService::Stub;

  // With the credentials that the environment names.
  static absl::StatusOr<RemoteServer> Connect(const std::string& endpoint);

  template <typename Request, typename Response>
  using Method = grpc::Status (Stub::*)(grpc::ClientContext*, const Request&, Response*);

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(Method<Request, Response> method, const Request& request) const {
    grpc::ClientContext call;
    call.set_deadline(std::chrono::system_clock::now() + kCallTimeout);
    Stub stub(channel_);
    Response response;
    JOIST_RETURN_IF_ERROR(Explain((stub.*method)(&call, request, &response)));
    return response;
  }

  // For a request that only names a job.
  template <typename Request, typename Response>
  absl::StatusOr<Response> CallFor(const std::string& id, Method<Request, Response> method) const {
    Request request;
    request.set_job_id(id);
    return Call(method, request);
  }

  // By its id or its name. A name means the one such job that has not ended, or else the newest.
  absl::StatusOr<job_pb::JobInfo> Find(const std::string& job) const;

  enum class Until : uint8_t { kNow, kEnd };

  // Passes on the job's states and messages, from the first that the server keeps.
  absl::Status ReadEvents(const std::string& id, Until until,
                          const std::function<void(const job_pb::JobMessagesResponse&)>& use) const;

  // Sends the files that the pipeline depends on, and returns the job's id.
  absl::StatusOr<std::string> Submit(const job_pb::PrepareJobRequest& request) const;

 private:
  static constexpr std::chrono::seconds kCallTimeout{30};

  RemoteServer(std::string endpoint, std::shared_ptr<grpc::Channel> channel);

  absl::Status Explain(const grpc::Status& status) const;

  std::string endpoint_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace joist::internal
