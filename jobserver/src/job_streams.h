// The Job API's two streams: a job's states, and its messages.
#pragma once

#include <memory>
#include <set>
#include <string>

#include <absl/synchronization/mutex.h>
#include <grpcpp/grpcpp.h>

#include "beam/job_api.grpc.pb.h"
#include "job_table.h"

namespace joist::internal {

// A job's state streams end before its message streams get the final state. Beam's Python client
// reads states only up to the final one, and exits once the messages end. If the end of the states
// arrives during that exit, gRPC's thread can die holding a lock that the exit waits for.
//
// Neither stream knows preparation ids. If they did, Python would follow the job on streams that
// have a deadline. Thread-safe.
class JobStreams {
 public:
  explicit JobStreams(JobTable& jobs) : jobs_(jobs) {}

  // Serves GetStateStream. Unlike a service's method, a handler sees the call's status being sent.
  std::unique_ptr<grpc::internal::MethodHandler> MakeStateHandler();

  grpc::Status StreamMessages(const ServedJob& job, const grpc::ServerContext& context,
                              grpc::ServerWriter<job_pb::JobMessagesResponse>& writer);

 private:
  class OpenStateStream;
  class StateHandler;

  void AwaitEndOfStateStreams(const std::string& job_id);

  JobTable& jobs_;

  absl::Mutex mutex_;
  std::multiset<std::string> followed_jobs_ ABSL_GUARDED_BY(mutex_);  // One id a state stream.
};

}  // namespace joist::internal
