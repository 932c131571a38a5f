// How much a job server takes on. Each limit has a flag of `joist serve`.
#pragma once

#include <cstddef>
#include <cstdint>

namespace joist::internal {

struct ServerLimits {
  // Protobuf cannot read a trigger that is nested much deeper.
  static constexpr size_t kDeepestNesting = 40;

  // Leaves room for the longest message.
  static constexpr uint64_t kLeastLogBytes = uint64_t{256} << 10;

  uint64_t pipeline_bytes = uint64_t{64} << 20;  // With its options.
  size_t transforms = 100'000;                   // With composites.
  size_t nesting = 32;                           // Of a coder or a trigger.
  uint64_t element_bytes = uint64_t{1} << 30;    // Encoded, as it leaves a stage.
  uint64_t artifact_bytes = uint64_t{8} << 30;   // Of all of one job's.

  // A job keeps this much from its workers, and as much again of the runner's own.
  size_t log_messages = 1'000;
  uint64_t log_bytes = kLeastLogBytes;

  size_t running_jobs = 64;
  size_t queued_jobs = 1'000;
  size_t finished_jobs = 100;
};

}  // namespace joist::internal
