// A task's keyed state and books, and the snapshots of them that an engine keeps.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

#include <absl/status/statusor.h>

#include "job_spec.h"
#include "joist/stage/memory_store.h"
#include "joist/stage/portable_books.h"
#include "packed_record.h"
#include "parcel.h"

namespace joist::internal {

// What a task must remember beside its kernel's stores.
struct TaskPosition {
  std::vector<Timestamp> input_watermarks;
  Timestamp script_clock = Timestamp::Min();
  Timestamp test_clock = Timestamp::Min();
  TaskTotals totals;

  // Only for a task that takes turns. Its senders stay the same, and one that rests or is done does
  // not repeat its progress to a task that has been restored.
  std::vector<Parcel> senders;
};

// A key group's pieces are all of its state, and then the changes that each later snapshot found.
// Once those outweigh the state, it is written afresh. Not thread-safe, but for the OrderedStore.
class TaskState final : public OrderedStore {
 public:
  using PieceSink = std::function<absl::Status(int key_group, bool appends, const PackedRecord&)>;

  struct Restored {
    std::optional<TaskPosition> position;  // Empty for a task that is new.
    std::vector<Block> undelivered;
  };

  TaskState(const Plan& plan, StageId stage, KeyGroupRange key_groups, BlockStore& blocks);

  KeyGroupRange key_groups() const { return key_groups_; }
  BookStore& books() { return books_; }

  // These two come before the kernel is made.
  absl::Status RestorePiece(std::string_view bytes);
  absl::StatusOr<Restored> FinishRestoring();

  // Gives `sink` what has changed. The kernel must get no event meanwhile.
  absl::Status Snapshot(const TaskPosition& position, const std::vector<Block>& undelivered,
                        const PieceSink& sink);

  absl::StatusOr<std::optional<std::string>> Get(int key_group,
                                                 std::string_view key) const override;
  absl::Status Scan(int key_group, std::string_view begin, std::string_view end,
                    const Visitor& visit) const override;
  absl::Status Apply(int key_group, const std::vector<StoreWrite>& writes) override;

 private:
  // What the engine holds of one key group, and what it lacks.
  struct History {
    bool takes_changes = false;  // Otherwise the next piece replaces all.
    bool has_new_writes = false;
    std::vector<StoreWrite> changes;
    uint64_t whole_bytes = 0;
    uint64_t change_bytes = 0;
    std::optional<uint64_t> books_hash;  // Empty if they are.
  };

  static void CountChanges(uint64_t bytes, History& history);
  absl::Status SnapshotKeyGroup(int key_group, const KeyGroupBooks* books, const PieceSink& sink);
  absl::Status WriteWhole(int key_group, const KeyGroupBooks& books, const PieceSink& sink);

  const KeyGroupRange key_groups_;
  BlockStore& blocks_;
  const std::unique_ptr<OrderedStore> state_;
  PortableBooks books_;
  std::vector<History> histories_;  // By key group.

  DividedBooks restored_books_;
  std::optional<TaskPosition> restored_position_;
};

}  // namespace joist::internal
