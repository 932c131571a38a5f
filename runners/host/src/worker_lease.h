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

// One worker of each environment that the attempt may need. The stage's program and the plan's
// small ones take turns on them. Run() and Call() block, and the rest is for the loop.
class WorkerLease final : public SdkCaller {
 public:
  explicit WorkerLease(WorkerPool& pool) : pool_(pool) {}

  // Returns the workers to the pool.
  ~WorkerLease() override;

  void Add(const std::string& environment_id, std::unique_ptr<Worker> worker);
  std::unique_ptr<Attempt> NewAttempt(const SdkProgram& program);

  absl::StatusOr<BundleResult> Run(Attempt& attempt, BundleIo& io);
  absl::StatusOr<std::string> Call(const SdkProgram& program, std::string values) override;

  // Ends any run, refuses later ones, and has the workers replaced.
  void Spoil();

 private:
  WorkerPool& pool_;
  std::map<std::string, std::unique_ptr<Worker>> workers_;  // Complete before the first call.

  std::mutex mutex_;
  Attempt* running_ = nullptr;  // Guarded by mutex_.
  bool is_spoiled_ = false;     // Guarded by mutex_.
};

}  // namespace joist::internal
