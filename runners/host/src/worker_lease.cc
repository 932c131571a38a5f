#include "worker_lease.h"

#include <optional>
#include <string_view>
#include <utility>

#include "joist/model/check.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

// The streams of a program that has one sink, and neither state nor timers.
class CallIo final : public BundleIo {
 public:
  explicit CallIo(std::string values) : input_(InputChunk{.bytes = std::move(values)}) {}

  absl::StatusOr<std::optional<InputChunk>> NextInput() override {
    return std::exchange(input_, std::nullopt);
  }

  absl::Status OnOutput(size_t /*sink*/, std::string_view values) override {
    output_.append(values);
    return absl::OkStatus();
  }

  absl::Status OnTimers(size_t /*endpoint*/, std::string_view /*timers*/) override {
    return absl::InvalidArgumentError("the worker set a timer from a window function");
  }

  absl::StatusOr<StatePage> OnState(const StateRequest& /*request*/) override {
    return absl::InvalidArgumentError("the worker asked for state from a window function");
  }

  std::string TakeOutput() { return std::move(output_); }

 private:
  std::optional<InputChunk> input_;
  std::string output_;
};

}  // namespace

WorkerLease::~WorkerLease() {
  for (auto& [environment_id, worker] : workers_) {
    if (is_spoiled_) {
      pool_.Discard(environment_id, std::move(worker));
    } else {
      pool_.Release(environment_id, std::move(worker));
    }
  }
}

void WorkerLease::Add(const std::string& environment_id, std::unique_ptr<Worker> worker) {
  workers_.emplace(environment_id, std::move(worker));
}

std::unique_ptr<Attempt> WorkerLease::NewAttempt(const SdkProgram& program) {
  const auto worker = workers_.find(program.environment_id);
  JOIST_CHECK(worker != workers_.end(), "a bundle ran a program that is not its stage's");
  return worker->second->NewAttempt(program);
}

absl::StatusOr<BundleResult> WorkerLease::Run(Attempt& attempt, BundleIo& io) {
  {
    const std::lock_guard lock(mutex_);
    if (is_spoiled_) return absl::CancelledError("the attempt has ended");
    JOIST_CHECK(running_ == nullptr, "a bundle called the SDK while its program was running");
    running_ = &attempt;
  }
  absl::StatusOr<BundleResult> result = attempt.Run(io);

  const std::lock_guard lock(mutex_);
  running_ = nullptr;
  return result;
}

absl::StatusOr<std::string> WorkerLease::Call(const SdkProgram& program, std::string values) {
  CallIo io(std::move(values));
  JOIST_RETURN_IF_ERROR(Run(*NewAttempt(program), io).status());
  return io.TakeOutput();
}

void WorkerLease::Spoil() {
  const std::lock_guard lock(mutex_);
  is_spoiled_ = true;
  if (running_ != nullptr) running_->Cancel();
}

}  // namespace joist::internal
