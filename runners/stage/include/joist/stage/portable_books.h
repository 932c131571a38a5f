// A kernel's books, divided so that kernels with other key groups can go on from them.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <absl/status/statusor.h>

#include "joist/plan/plan.h"
#include "joist/stage/book_store.h"
#include "joist/stage/record_codec.h"

namespace joist::internal {

struct KeyGroupRange {
  bool contains(int key_group) const { return first <= key_group && key_group < end; }
  bool overlaps(const KeyGroupRange& other) const { return first < other.end && other.first < end; }

  int first = 0;
  int end = 0;
};

// Work without a key, such as a restriction, is filed under some key group of its kernel.
struct KeyGroupBooks {
  std::vector<Block> input;
  std::vector<Block> arrivals;  // Input that has yet to be admitted.
  std::vector<Slice> slices;
  std::map<std::string, std::string> plain_entries;
};

struct SideInputBooks {
  std::vector<Block> unindexed;
  std::vector<SideWindow> windows;
};

// What concerns all key groups of one kernel.
struct CommonBooks {
  Timestamp output_watermark = Timestamp::Min();
  Timestamp input_watermark = Timestamp::Min();
  std::vector<SideInputBooks> side_inputs;
  std::map<std::string, std::string> plain_entries;
};

auto Fields(SameStruct<KeyGroupRange> auto& range) { return std::tie(range.first, range.end); }
auto Fields(SameStruct<KeyGroupBooks> auto& books) {
  return std::tie(books.input, books.arrivals, books.slices, books.plain_entries);
}
auto Fields(SameStruct<SideInputBooks> auto& books) {
  return std::tie(books.unindexed, books.windows);
}
auto Fields(SameStruct<CommonBooks> auto& books) {
  return std::tie(books.output_watermark, books.input_watermark, books.side_inputs,
                  books.plain_entries);
}

struct DividedBooks {
  std::vector<CommonBooks> common;  // One for each kernel that had any of these key groups.
  std::map<int, KeyGroupBooks> by_key_group;
};

// The books of a kernel that has `key_groups` of the stage, in memory. Not thread-safe.
class PortableBooks final : public BookStore {
 public:
  PortableBooks(const Stage& stage, KeyGroupRange key_groups)
      : stage_(stage), key_groups_(key_groups) {}

  void Put(std::string_view key, BookEntry entry) override;
  void Erase(std::string_view key) override;
  std::vector<BookEntry> Inherited(std::string_view prefix) const override;

  // `undelivered` is main input that the kernel has not been given yet. A block of a keyed stage
  // appears under each of its key groups, with a count of 0 for the others.
  absl::StatusOr<DividedBooks> Divide(const std::vector<Block>& undelivered) const;

  // Fills empty books from those of kernels that had been told the same watermarks. Returns the
  // blocks that the new kernel must be given, before any watermark.
  absl::StatusOr<std::vector<Block>> Join(DividedBooks divided);

 private:
  absl::Status File(const std::string& key, const BookEntry& entry, DividedBooks& divided) const;
  void FileBlock(const Block& block, std::vector<Block> KeyGroupBooks::* list,
                 DividedBooks& divided) const;
  int KeyGroupFor(uint64_t serial) const;
  void JoinCommon(const std::vector<CommonBooks>& common);

  const Stage& stage_;
  const KeyGroupRange key_groups_;
  std::map<std::string, BookEntry, std::less<>> entries_;
};

}  // namespace joist::internal
