#include "joist/stage/portable_books.h"

#include <algorithm>
#include <utility>

#include "book_table.h"
#include "joist/model/format.h"
#include "joist/model/key_group.h"
#include "joist/model/status.h"
#include "stage_context.h"

namespace joist::internal {
namespace {

template <typename T>
absl::Status Append(const BookEntry& entry, std::vector<T>& values) {
  JOIST_ASSIGN_OR_RETURN(values.emplace_back(), FromBookEntry<T>(entry));
  return absl::OkStatus();
}

absl::Status Assign(const BookEntry& entry, Timestamp& time) {
  JOIST_ASSIGN_OR_RETURN(time, FromBookEntry<Timestamp>(entry));
  return absl::OkStatus();
}

// Once a grouping in one pass has begun, a key group with no slice is one that it has finished.
bool HasBegunItsPass(const Stage& stage, const DividedBooks& divided) {
  return GroupsInOnePass(stage) && std::ranges::any_of(divided.by_key_group, [](const auto& group) {
           return !group.second.slices.empty();
         });
}

}  // namespace

void PortableBooks::Put(std::string_view key, BookEntry entry) {
  entries_.insert_or_assign(std::string(key), std::move(entry));
}

void PortableBooks::Erase(std::string_view key) { entries_.erase(std::string(key)); }

std::vector<BookEntry> PortableBooks::Inherited(std::string_view prefix) const {
  std::vector<BookEntry> found;
  for (auto entry = entries_.lower_bound(prefix);
       entry != entries_.end() && entry->first.starts_with(prefix); ++entry) {
    found.push_back(entry->second);
  }
  return found;
}

absl::StatusOr<DividedBooks> PortableBooks::Divide(const std::vector<Block>& undelivered) const {
  DividedBooks divided;
  divided.common.emplace_back().side_inputs.resize(stage_.side_inputs.size());
  for (const auto& [key, entry] : entries_) JOIST_RETURN_IF_ERROR(File(key, entry, divided));
  for (const Block& block : undelivered) FileBlock(block, &KeyGroupBooks::arrivals, divided);
  if (HasBegunItsPass(stage_, divided)) {
    std::erase_if(divided.by_key_group,
                  [](const auto& group) { return group.second.slices.empty(); });
  }
  return divided;
}

absl::Status PortableBooks::File(const std::string& key, const BookEntry& entry,
                                 DividedBooks& divided) const {
  ByteReader in(key);
  const auto book = static_cast<Book>(in.GetByte());
  const uint64_t side_input = in.GetVarint();
  CommonBooks& common = divided.common.front();
  switch (book) {
    case Book::kInputBlocks:
    case Book::kGatedBlocks: {
      JOIST_ASSIGN_OR_RETURN(const Block block, FromBookEntry<Block>(entry));
      const bool is_admitted = book == Book::kInputBlocks;
      FileBlock(block, is_admitted ? &KeyGroupBooks::input : &KeyGroupBooks::arrivals, divided);
      break;
    }
    case Book::kSlices: {
      JOIST_ASSIGN_OR_RETURN(const Slice slice, FromBookEntry<Slice>(entry));
      const int group =
          stage_.is_keyed() ? slice.key_group : KeyGroupFor(slice.serial + slice.begin);
      divided.by_key_group[group].slices.push_back(slice);
      break;
    }
    case Book::kSchedules:
      divided.by_key_group[static_cast<int>(in.GetBigEndian<uint64_t>())].plain_entries[key] =
          entry.value;
      break;
    case Book::kSideCutoff:
    case Book::kScriptPosition:
      common.plain_entries[key] = entry.value;
      break;
    case Book::kInputWatermark:
      return Assign(entry, common.input_watermark);
    case Book::kOutputWatermark:
      return Assign(entry, common.output_watermark);
    case Book::kUnindexedBlocks:
      return Append(entry, common.side_inputs.at(side_input).unindexed);
    case Book::kSideWindows:
      return Append(entry, common.side_inputs.at(side_input).windows);
  }
  return absl::OkStatus();
}

void PortableBooks::FileBlock(const Block& block, std::vector<Block> KeyGroupBooks::* list,
                              DividedBooks& divided) const {
  if (!stage_.is_keyed()) {
    (divided.by_key_group[KeyGroupFor(block.data->id())].*list).push_back(block);
    return;
  }
  for (int group = key_groups_.first; group < key_groups_.end; ++group) {
    if (block.counts[group] == 0) continue;
    Block& share = (divided.by_key_group[group].*list).emplace_back(block);
    std::ranges::fill(share.counts, 0);
    share.counts[group] = block.counts[group];
  }
}

// Steps of the golden ratio spread any run of numbers evenly, however the range is cut later.
int PortableBooks::KeyGroupFor(uint64_t serial) const {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  return key_groups_.first +
         KeyGroupOfHash(serial * kGoldenRatio, key_groups_.end - key_groups_.first);
}

absl::StatusOr<std::vector<Block>> PortableBooks::Join(DividedBooks divided) {
  if (divided.common.empty()) return std::vector<Block>();
  JoinCommon(divided.common);

  const bool has_begun = HasBegunItsPass(stage_, divided);
  SerialTable<Block> input(this, Book::kInputBlocks);
  SerialTable<Block> gated(this, Book::kGatedBlocks);
  SerialTable<Slice> slices(this, Book::kSlices);
  std::vector<Block> undelivered;
  for (auto& [group, books] : divided.by_key_group) {
    if (has_begun && books.slices.empty() && !(books.input.empty() && books.arrivals.empty())) {
      return absl::FailedPreconditionError(
          Format("Only some tasks of '{}' had begun to group their input, so they cannot be "
                 "joined. Resume at the parallelism that the job had, or from a later savepoint.",
                 stage_.name));
    }
    for (Block& block : books.input) input.Add(block);
    for (Slice& slice : books.slices) slices.Add(slice);
    for (const auto& [key, value] : books.plain_entries) Put(key, {.value = value});
    for (Block& block : books.arrivals) {
      if (stage_.side_inputs.empty()) {
        undelivered.push_back(std::move(block));
      } else {
        gated.Add(block);
      }
    }
  }
  return undelivered;
}

// The kernel that is furthest behind has freed the least of its side inputs.
void PortableBooks::JoinCommon(const std::vector<CommonBooks>& common) {
  const CommonBooks& slowest =
      *std::ranges::min_element(common, {}, &CommonBooks::output_watermark);
  BookTable<Timestamp>(this, Book::kOutputWatermark).Put(slowest.output_watermark);
  BookTable<Timestamp>(this, Book::kInputWatermark)
      .Put(std::ranges::min_element(common, {}, &CommonBooks::input_watermark)->input_watermark);
  for (const auto& [key, value] : slowest.plain_entries) Put(key, {.value = value});
  for (size_t side = 0; side < slowest.side_inputs.size(); ++side) {
    for (const Block& block : slowest.side_inputs[side].unindexed) {
      BookTable<Block>(this, Book::kUnindexedBlocks, side).Put(block);
    }
    for (const SideWindow& window : slowest.side_inputs[side].windows) {
      BookTable<SideWindow>(this, Book::kSideWindows, side).Put(window);
    }
  }
}

}  // namespace joist::internal
