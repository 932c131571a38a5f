// Decides which partition of a stage gets what.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include <absl/status/status.h>

#include "packed_record.h"
#include "parcel.h"

namespace joist::internal {

// Keys go to the partition that has their key group, side inputs to everyone, and the rest to each
// partition in turn. Not thread-safe.
class Dealer {
 public:
  using Sink = std::function<absl::Status(StageId stage, int partition, const PackedRecord&)>;

  // A parcel ends with the part that brings it to this size. Engines spill much larger records.
  static constexpr size_t kParcelBytes = size_t{1} << 20;

  // `partition` is the sender's own.
  Dealer(const Plan& plan, int parallelism, int partition, BlockStore& blocks, Sink sink);

  absl::Status Deal(const Destination& to, const Block& block);
  absl::Status Announce(const Destination& to, const TaskProgress& progress);

 private:
  bool IsDealtByValue(const Stage& reader, const Block& block) const;
  absl::Status DealValues(const Destination& to, const Block& block);

  // Sends the parts [first, end) to `partition`, or to the next in turn if that is empty.
  absl::Status SendParts(const Destination& to, const Block& block, size_t first, size_t end,
                         std::optional<int> partition);
  int NextPartition(StageId stage);

  const Plan& plan_;
  const int parallelism_;
  const bool has_test_stream_;
  BlockStore& blocks_;
  const Sink sink_;
  std::vector<int> next_partitions_;  // By stage.
};

}  // namespace joist::internal
