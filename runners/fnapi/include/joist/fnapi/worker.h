// SDK harnesses, as the runner sees them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "joist/model/bundle.h"
#include "joist/model/metrics.h"

namespace joist::internal {

// One run of one bundle on one worker. All but Run() may be called from any thread at any time.
class Attempt {
 public:
  virtual ~Attempt() = default;

  // Returns when the bundle has ended, and `io` is not used after that. The error is `io`'s own
  // if that failed first. Otherwise it is kAborted with the message of the user's code,
  // kUnavailable with what is known of a worker that was lost, or kCancelled.
  virtual absl::StatusOr<BundleResult> Run(BundleIo& io) = 0;

  // Asks the harness to keep only `fraction` of its remaining work. Returns nothing if it
  // declines or the bundle is not running. The answer may come after Run() has returned, and
  // still counts. An error means that the outcome is unknown, so the attempt must not commit.
  virtual absl::StatusOr<std::optional<BundleSplit>> TrySplit(double fraction,
                                                              int64_t input_count) = 0;

  // The totals that the harness reports now or, once the bundle has ended, that it last reported.
  virtual MetricSet Metrics() = 0;

  // Makes Run() return soon. The worker is of no use afterwards.
  virtual void Cancel() = 0;

  // Runs the bundle's finalization callbacks. Only for after its commit is durable.
  virtual absl::Status Finalize() = 0;
};

// One harness, which runs one bundle at a time. Destroying it stops the harness, and waits a
// bounded time for a process to be gone.
class Worker {
 public:
  virtual ~Worker() = default;

  // The program must outlive the worker, and the worker the attempt.
  virtual std::unique_ptr<Attempt> NewAttempt(const SdkProgram& program) = 0;

  virtual bool is_connected() const = 0;
};

// Starts the harnesses of one job. Thread-safe. Must outlive its workers.
class WorkerFactory {
 public:
  virtual ~WorkerFactory() = default;

  // Waits a bounded time for the harness to connect. kUnavailable is worth another try.
  virtual absl::StatusOr<std::unique_ptr<Worker>> Start(const std::string& environment_id) = 0;

  // Makes running and later calls of Start() fail with kCancelled.
  virtual void Cancel() = 0;
};

}  // namespace joist::internal
