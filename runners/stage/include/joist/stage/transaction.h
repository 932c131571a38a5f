// One attempt at a bundle, as the host drives it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <absl/status/statusor.h>

#include "joist/model/bundle.h"
#include "joist/stage/commit_record.h"

namespace joist::internal {

// Runs one of the plan's small programs, such as window merging, on the attempt's thread.
class SdkCaller {
 public:
  virtual ~SdkCaller() = default;

  // Sends whole windowed values to the program's source, and returns what its one sink emitted.
  virtual absl::StatusOr<std::string> Call(const SdkProgram& program, std::string values) = 0;
};

// Feeds one attempt and stages all that it does. Destroying it discards the attempt.
class Transaction : public BundleIo {
 public:
  // How many windowed values the source will get, if the attempt may be split. Thread-safe.
  virtual std::optional<int64_t> SplittableCount() const = 0;

  // The record of a split that the harness has made. NextInput() stops at the split from now on.
  // The record must be committed before this attempt is finished or retried. Thread-safe.
  virtual absl::StatusOr<CommitRecord> Split(BundleSplit split) = 0;

  virtual absl::StatusOr<CommitRecord> Finish(BundleResult result) = 0;
};

// Work that the kernel has handed out. It stays the kernel's until its record is committed, so
// the host may attempt it again and again, one attempt at a time, on any thread.
class Bundle {
 public:
  virtual ~Bundle() = default;

  virtual BundleId id() const = 0;

  // Whether the stage's program runs. If not, the host calls only Finish() on the transaction,
  // which then does the runner's own work.
  virtual bool runs_program() const = 0;

  // Cheap: the work is in the transaction's methods. `sdk` must outlive the transaction.
  virtual absl::StatusOr<std::unique_ptr<Transaction>> Begin(SdkCaller& sdk) = 0;
};

}  // namespace joist::internal
