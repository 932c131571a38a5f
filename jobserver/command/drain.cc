#include <iostream>

#include "beam/job_api.grpc.pb.h"
#include "calls.h"
#include "commands.h"
#include "joist/model/protos.h"
#include "joist/model/status.h"

namespace joist::internal {

absl::Status RunDrain(const DrainFlags& flags) {
  const auto service = job_pb::JobService::NewStub(OpenChannel(flags.job_endpoint));
  grpc::ClientContext call;
  call.set_deadline(std::chrono::system_clock::now() + kCallTimeout);
  job_pb::DrainJobRequest request;
  request.set_job_id(flags.job_id);
  job_pb::DrainJobResponse response;
  JOIST_RETURN_IF_ERROR(CallFailure(service->Drain(&call, request, &response), flags.job_endpoint));
  std::cout << job_pb::JobState::Enum_Name(response.state()) << '\n';
  return absl::OkStatus();
}

}  // namespace joist::internal
