#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "beam/fn_api.grpc.pb.h"
#include "joist/harness/operator.h"
#include "joist/model/bundle.h"
#include "joist/model/protos.h"

namespace joist::internal {

// One State stream, which serves one call at a time. Thread-safe. A failure throws HarnessError.
class StateStream {
 public:
  StateStream(const std::shared_ptr<grpc::Channel>& channel, const std::string& worker_id);

  EncodedPage Read(const std::string& instruction_id, const StateRequest& request);

  // The whole values of the first few reads, or of none if the runner takes no batches.
  std::vector<std::string> ReadSome(const std::string& instruction_id,
                                    const std::vector<StateRequest>& requests);

  // Sends all before it waits for any, so they must be few enough for their replies to be buffered.
  void Write(const std::string& instruction_id, const std::vector<StateRequest>& requests);

  void Cancel() { context_.TryCancel(); }

 private:
  void Send(const std::string& instruction_id, fn_pb::StateRequest message, bool has_more);
  fn_pb::StateResponse Receive();

  grpc::ClientContext context_;
  std::unique_ptr<fn_pb::BeamFnState::Stub> stub_;
  std::mutex mutex_;
  std::unique_ptr<grpc::ClientReaderWriter<fn_pb::StateRequest, fn_pb::StateResponse>> stream_;
  int64_t last_id_ = 0;           // Guarded by mutex_, as are stream_ and the next.
  bool accepts_batches_ = false;  // Known from the first reply on.
};

}  // namespace joist::internal
