#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "beam/fn_api.grpc.pb.h"
#include "joist/model/protos.h"

namespace joist::internal {

// One Data stream, shared by all bundles of a worker. Thread-safe. A failure throws HarnessError.
class DataStream {
 public:
  DataStream(const std::shared_ptr<grpc::Channel>& channel, const std::string& worker_id);
  ~DataStream();

  // The next chunk for the bundle's source, or nothing after the last.
  std::optional<std::string> Receive(const std::string& instruction_id);

  // Drops the bundle's input, also what is still to come.
  void Forget(const std::string& instruction_id);

  void Send(const fn_pb::Elements& elements);
  void Cancel() { context_.TryCancel(); }

 private:
  struct Inbox {
    std::deque<std::string> chunks;
    bool is_complete = false;
    bool has_reader = false;
  };

  void ReadAll();
  void Deliver(fn_pb::Elements::Data& data);
  bool IsForgotten(const std::string& instruction_id) const;

  grpc::ClientContext context_;
  std::unique_ptr<fn_pb::BeamFnData::Stub> stub_;
  std::unique_ptr<grpc::ClientReaderWriter<fn_pb::Elements, fn_pb::Elements>> stream_;
  std::mutex write_mutex_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, Inbox> inboxes_;  // By instruction. Guarded by mutex_.
  std::deque<std::string> forgotten_;     // Recent ones, whose input had not ended. Guarded too.
  bool is_broken_ = false;                // Guarded by mutex_.
  std::thread reader_;
};

}  // namespace joist::internal
