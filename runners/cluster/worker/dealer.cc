#include "dealer.h"

#include <algorithm>
#include <utility>

#include "frames.h"
#include "joist/model/layout.h"
#include "task_graph.h"

namespace joist::internal {

Dealer::Dealer(const Plan& plan, int parallelism, int partition, BlockStore& blocks, Sink sink)
    : plan_(plan),
      parallelism_(parallelism),
      has_test_stream_(HasTestStream(plan)),
      blocks_(blocks),
      sink_(std::move(sink)),
      next_partitions_(plan.stages.size(), partition) {}

absl::Status Dealer::Deal(const Destination& to, const Block& block) {
  if (to.side_input) return SendParts(to, block, 0, block.counts.size(), kEveryone);
  const Stage& reader = plan_.stages[to.stage];
  if (IsDealtByValue(reader, block)) return DealValues(to, block);
  if (!reader.is_keyed()) return SendParts(to, block, 0, block.counts.size(), std::nullopt);
  for (int partition = 0; partition < parallelism_; ++partition) {
    const KeyGroupRange range = KeyGroupsOf(plan_, partition, parallelism_);
    JOIST_RETURN_IF_ERROR(SendParts(to, block, range.first, range.end, partition));
  }
  return absl::OkStatus();
}

absl::Status Dealer::Announce(const Destination& to, const TaskProgress& progress) {
  const Parcel parcel{.side_input = to.side_input, .progress = progress};
  JOIST_ASSIGN_OR_RETURN(const PackedRecord packed, PackedRecord::Of(ToBookEntry(parcel)));
  if (to.side_input) return sink_(to.stage, kEveryone, packed);
  for (int partition = 0; partition < parallelism_; ++partition) {
    JOIST_RETURN_IF_ERROR(sink_(to.stage, partition, packed));
  }
  return absl::OkStatus();
}

// A few values may each stand for much work, and no task can take work from another later. Those
// of one TestStream event stay together, as they do on the local engine.
bool Dealer::IsDealtByValue(const Stage& reader, const Block& block) const {
  if (parallelism_ == 1 || block.encoding != Block::Encoding::kWindowedValues) return false;
  return reader.kind == Stage::Kind::kSplittable ||
         (!has_test_stream_ && BytesOf(block) < kParcelBytes);
}

absl::Status Dealer::DealValues(const Destination& to, const Block& block) {
  JOIST_ASSIGN_OR_RETURN(const WindowedValueLayout layout,
                         WindowedValueLayout::For(plan_.stages[to.stage].input));
  std::vector<std::string> hands(parallelism_);
  Block dealt = block;
  dealt.counts.assign(parallelism_, 0);
  WindowedValueView value;
  for (size_t part = 0; part < block.counts.size(); ++part) {
    JOIST_ASSIGN_OR_RETURN(const PinnedBytes values, block.data->Read(part));
    for (ByteReader in(values.bytes); !in.done();) {
      layout.Read(in, value);
      const int partition = NextPartition(to.stage);
      hands[partition].append(value.bytes);
      ++dealt.counts[partition];
    }
  }
  JOIST_ASSIGN_OR_RETURN(dealt.data, blocks_.Put(std::move(hands)));
  for (int partition = 0; partition < parallelism_; ++partition) {
    JOIST_RETURN_IF_ERROR(SendParts(to, dealt, partition, partition + 1, partition));
  }
  return absl::OkStatus();
}

absl::Status Dealer::SendParts(const Destination& to, const Block& block, size_t first, size_t end,
                               std::optional<int> partition) {
  for (size_t part = first; part < end;) {
    Parcel parcel{.side_input = to.side_input, .block = block};
    std::vector<int64_t>& counts = parcel.block->counts;
    std::ranges::fill(counts, 0);
    size_t bytes = 0;
    for (; part < end && bytes < kParcelBytes; ++part) {
      counts[part] = block.counts[part];
      bytes += block.data->part_size(part);
    }
    if (bytes == 0) break;
    const auto is_included = [&](const StoredParts&, size_t index) { return counts[index] > 0; };
    JOIST_ASSIGN_OR_RETURN(const PackedRecord packed,
                           PackedRecord::Of(ToBookEntry(parcel), is_included));
    JOIST_RETURN_IF_ERROR(
        sink_(to.stage, partition ? *partition : NextPartition(to.stage), packed));
  }
  return absl::OkStatus();
}

int Dealer::NextPartition(StageId stage) {
  int& next = next_partitions_[stage];
  return std::exchange(next, (next + 1) % parallelism_);
}

}  // namespace joist::internal
