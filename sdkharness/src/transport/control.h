#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "joist/harness/worker.h"

namespace joist::internal {

// One worker: carries out the instructions of one Control stream. Destroying it waits for running
// bundles, and tears the user's functions down.
class ControlClient {
 public:
  // Asks the provision service for the job's options, and opens the stream.
  static absl::StatusOr<std::unique_ptr<ControlClient>> Connect(WorkerConfig config);

  virtual ~ControlClient() = default;

  // Returns when the stream ends, after cancelling the bundles that are still running. The result
  // says whether there were none.
  virtual bool Serve() = 0;

  // Ends the stream. Thread-safe.
  virtual void Stop() = 0;
};

}  // namespace joist::internal
