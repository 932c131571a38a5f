// The workers that one attempt holds.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include <absl/status/statusor.h>

#include "joist/fnapi/worker.h"
#include "joist/host/worker_pool.h"
#include "joist/stage/transaction.h"

namespace joist::internal {

// One worker of each environment that the attempt may need. The plan's small programs run on these
// same workers while the stage's own program waits for them, so no attempt ever waits for a second
// worker. Call() is for the attempt's threads, and the rest for the loop.
class WorkerLease final : public SdkCaller {
 public:
  explicit WorkerLease(WorkerPool& pool) : pool_(pool) {}

  // Returns the workers to the pool.
  ~WorkerLease() override;

  void Add(const std::string& environment_id, std::unique_ptr<Worker> worker);
  std::unique_ptr<Attempt> NewAttempt(const SdkProgram& program);

  absl::StatusOr<std::string> Call(const SdkProgram& program, std::string values) override;

  // Ends any call, refuses later ones, and has the workers replaced.
  void Spoil();

 private:
  WorkerPool& pool_;
  std::map<std::string, std::unique_ptr<Worker>> workers_;  // Complete before the first call.

  std::mutex mutex_;
  Attempt* running_call_ = nullptr;  // Guarded by mutex_.
  bool is_spoiled_ = false;          // Guarded by mutex_.
};

}  // namespace joist::internal
