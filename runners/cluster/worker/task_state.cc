#include "task_state.h"

#include <algorithm>
#include <set>
#include <utility>

#include "frames.h"
#include "joist/model/key_group.h"

namespace joist::internal {

auto Fields(SameStruct<TaskPosition> auto& position) {
  return std::tie(position.input_watermarks, position.script_clock, position.test_clock,
                  position.totals, position.senders);
}

struct TaskSummary {
  KeyGroupRange key_groups;
  CommonBooks books;
  TaskPosition position;
};

auto Fields(SameStruct<TaskSummary> auto& summary) {
  return std::tie(summary.key_groups, summary.books, summary.position);
}

struct SnapshotPiece {
  int key_group = kEveryone;
  std::optional<TaskSummary> summary;  // For kEveryone.

  bool is_change = false;
  std::vector<StoreWrite> writes;
  std::optional<KeyGroupBooks> books;  // They replace those of earlier pieces.
};

auto Fields(SameStruct<SnapshotPiece> auto& piece) {
  return std::tie(piece.key_group, piece.summary, piece.is_change, piece.writes, piece.books);
}

namespace {

constexpr uint64_t kPieceBytes = uint64_t{1} << 20;
constexpr uint64_t kLeastChangeBytes = uint64_t{4} << 10;  // Before a key group is written afresh.

uint64_t BytesOf(const StoreWrite& write) {
  return write.key.size() + (write.value ? write.value->size() : 0);
}

// Of each block, only the parts that are the key group's own and unconsumed are packed.
absl::StatusOr<PackedRecord> Pack(const SnapshotPiece& piece) {
  if (!piece.books) return PackedRecord::Of(ToBookEntry(piece));
  std::set<std::pair<const StoredParts*, size_t>> needed;
  for (const std::vector<Block>* blocks : {&piece.books->input, &piece.books->arrivals}) {
    for (const Block& block : *blocks) {
      for (size_t part = 0; part < block.counts.size(); ++part) {
        if (block.counts[part] > 0) needed.emplace(block.data.get(), part);
      }
    }
  }
  for (const Slice& slice : piece.books->slices) {
    needed.emplace(slice.page.data.get(), slice.page.part);
  }
  return PackedRecord::Of(ToBookEntry(piece), [&](const StoredParts& data, size_t part) {
    return needed.contains({&data, part});
  });
}

// Returns the piece's size.
absl::StatusOr<uint64_t> Emit(const SnapshotPiece& piece, bool appends,
                              const TaskState::PieceSink& sink) {
  JOIST_ASSIGN_OR_RETURN(const PackedRecord packed, Pack(piece));
  JOIST_RETURN_IF_ERROR(sink(piece.key_group, appends, packed));
  return packed.size();
}

// All tasks of a stage have been told the same watermarks and clock when they take a snapshot.
void Merge(const TaskSummary& earlier, KeyGroupRange own, std::optional<TaskPosition>& position) {
  if (!position) {
    position = earlier.position;
    position->totals = {};
  }
  position->test_clock = std::max(position->test_clock, earlier.position.test_clock);
  if (own.contains(earlier.key_groups.first)) position->totals.Add(earlier.position.totals);
}

}  // namespace

TaskState::TaskState(const Plan& plan, StageId stage, KeyGroupRange key_groups, BlockStore& blocks)
    : key_groups_(key_groups),
      blocks_(blocks),
      state_(MakeMemoryStore(plan.key_groups)),
      books_(plan.stages[stage], key_groups),
      histories_(plan.key_groups) {}

absl::Status TaskState::RestorePiece(std::string_view bytes) {
  JOIST_ASSIGN_OR_RETURN(SnapshotPiece piece, PackedRecord::Unpack<SnapshotPiece>(bytes, blocks_));
  if (piece.summary) {
    if (!piece.summary->key_groups.overlaps(key_groups_)) return absl::OkStatus();
    Merge(*piece.summary, key_groups_, restored_position_);
    restored_books_.common.push_back(std::move(piece.summary->books));
    return absl::OkStatus();
  }
  if (!key_groups_.contains(piece.key_group)) {
    return absl::InternalError("The engine restored a key group to the wrong task.");
  }
  History& history = histories_[piece.key_group];
  history.takes_changes = true;
  history.books_hash = 0;  // Their blocks have new ids, so they have to be written again.
  (piece.is_change ? history.change_bytes : history.whole_bytes) += bytes.size();
  if (piece.books) restored_books_.by_key_group[piece.key_group] = *std::move(piece.books);
  return state_->Apply(piece.key_group, piece.writes);
}

absl::StatusOr<TaskState::Restored> TaskState::FinishRestoring() {
  JOIST_ASSIGN_OR_RETURN(std::vector<Block> undelivered,
                         books_.Join(std::exchange(restored_books_, {})));
  return Restored{std::exchange(restored_position_, {}), std::move(undelivered)};
}

absl::Status TaskState::Snapshot(const TaskPosition& position,
                                 const std::vector<Block>& undelivered, const PieceSink& sink) {
  JOIST_ASSIGN_OR_RETURN(DividedBooks divided, books_.Divide(undelivered));
  for (int group = key_groups_.first; group < key_groups_.end; ++group) {
    const auto books = divided.by_key_group.find(group);
    const bool has_books = books != divided.by_key_group.end();
    JOIST_RETURN_IF_ERROR(SnapshotKeyGroup(group, has_books ? &books->second : nullptr, sink));
  }
  const SnapshotPiece piece{
      .summary = TaskSummary{key_groups_, std::move(divided.common.front()), position}};
  return Emit(piece, /*appends=*/false, sink).status();
}

absl::Status TaskState::SnapshotKeyGroup(int key_group, const KeyGroupBooks* books,
                                         const PieceSink& sink) {
  History& history = histories_[key_group];
  std::optional<uint64_t> hash;
  if (books != nullptr) hash = HashKey(ToBookEntry(*books).value);
  const bool has_new_books = std::exchange(history.books_hash, hash) != hash;
  if (!std::exchange(history.has_new_writes, false) && !has_new_books) return absl::OkStatus();

  KeyGroupBooks current = books != nullptr ? *books : KeyGroupBooks();
  if (!history.takes_changes) return WriteWhole(key_group, current, sink);

  SnapshotPiece piece{
      .key_group = key_group, .is_change = true, .writes = std::exchange(history.changes, {})};
  uint64_t counted_bytes = 0;
  for (const StoreWrite& write : piece.writes) counted_bytes += BytesOf(write);
  if (has_new_books) piece.books = std::move(current);
  JOIST_ASSIGN_OR_RETURN(const uint64_t bytes, Emit(piece, /*appends=*/true, sink));
  CountChanges(bytes - counted_bytes, history);
  return absl::OkStatus();
}

absl::Status TaskState::WriteWhole(int key_group, const KeyGroupBooks& books,
                                   const PieceSink& sink) {
  History& history = histories_[key_group];
  history = {.takes_changes = true, .books_hash = history.books_hash};
  SnapshotPiece piece{.key_group = key_group, .books = books};
  uint64_t piece_bytes = 0;
  const auto emit = [&]() -> absl::Status {
    JOIST_ASSIGN_OR_RETURN(const uint64_t bytes, Emit(piece, history.whole_bytes > 0, sink));
    history.whole_bytes += bytes;
    piece = {.key_group = key_group};
    piece_bytes = 0;
    return absl::OkStatus();
  };
  absl::Status emitted;
  JOIST_RETURN_IF_ERROR(
      state_->Scan(key_group, "", "\xff", [&](std::string_view key, std::string_view value) {
        if (piece_bytes >= kPieceBytes) emitted = emit();
        piece.writes.push_back({std::string(key), std::string(value)});
        piece_bytes += BytesOf(piece.writes.back());
        return emitted.ok();
      }));
  return emitted.ok() ? emit() : emitted;
}

absl::StatusOr<std::optional<std::string>> TaskState::Get(int key_group,
                                                          std::string_view key) const {
  return state_->Get(key_group, key);
}

absl::Status TaskState::Scan(int key_group, std::string_view begin, std::string_view end,
                             const Visitor& visit) const {
  return state_->Scan(key_group, begin, end, visit);
}

absl::Status TaskState::Apply(int key_group, const std::vector<StoreWrite>& writes) {
  History& history = histories_[key_group];
  history.has_new_writes |= !writes.empty();
  for (const StoreWrite& write : writes) {
    if (!history.takes_changes) break;
    history.changes.push_back(write);
    CountChanges(BytesOf(write), history);
  }
  return state_->Apply(key_group, writes);
}

void TaskState::CountChanges(uint64_t bytes, History& history) {
  history.change_bytes += bytes;
  if (history.change_bytes <= std::max(history.whole_bytes, kLeastChangeBytes)) return;
  history.takes_changes = false;
  history.changes = {};
}

}  // namespace joist::internal
