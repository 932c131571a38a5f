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
  struct Chunk {
    std::string timer_family;  // Empty for the source's values.
    std::string bytes;
  };

  DataStream(const std::shared_ptr<grpc::Channel>& channel, const std::string& worker_id);
  ~DataStream();

  // The bundle's next chunk, or nothing once its source and its timer families have all ended.
  std::optional<Chunk> Receive(const std::string& instruction_id, size_t timer_families);

  // Drops the bundle's input, also what is still to come.
  void Forget(const std::string& instruction_id);

  void Send(const fn_pb::Elements& elements);
  void Cancel() { context_.TryCancel(); }

 private:
  struct Inbox {
    std::deque<Chunk> chunks;
    size_t ended_streams = 0;
    bool is_complete = false;  // Whether its reader has seen the end.
    bool has_reader = false;
  };

  void ReadAll();
  void Deliver(const std::string& id, Chunk chunk, bool is_last);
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
