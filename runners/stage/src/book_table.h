// How a kernel lays out its BookStore. A key is a book's letter, the index of a side input or 0,
// and then what BookKey() gives for the value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

#include "joist/model/status.h"
#include "joist/stage/record_codec.h"
#include "keyed/store_key.h"

namespace joist::internal {

enum class Book : uint8_t {
  kInputBlocks = 'B',
  kSideCutoff = 'C',
  kGatedBlocks = 'G',
  kInputWatermark = 'I',
  kSchedules = 'K',
  kOutputWatermark = 'O',
  kSlices = 'S',
  kScriptPosition = 'T',
  kUnindexedBlocks = 'U',
  kSideWindows = 'V',
};

inline std::string BookKey(Timestamp /*the only one*/) { return {}; }
inline std::string BookKey(const SideWindow& window) { return window.window; }
inline std::string BookKey(const Block& block) { return StoreKey().Number(block.serial).Build(); }
inline std::string BookKey(const Slice& slice) {
  return StoreKey().Number(slice.serial).Number(slice.begin).Build();
}

// The entries of one book. With no store it keeps nothing, and costs nothing.
template <typename T>
class BookTable {
 public:
  BookTable(BookStore* store, Book book, size_t side_input = 0) : store_(store) {
    ByteWriter prefix;
    prefix.PutByte(static_cast<uint8_t>(book));
    prefix.PutVarint(side_input);
    prefix_ = prefix.Release();
  }

  bool is_kept() const { return store_ != nullptr; }

  void Put(const T& value) {
    if (is_kept()) store_->Put(prefix_ + BookKey(value), ToBookEntry(value));
  }

  void Erase(const T& value) {
    if (is_kept()) store_->Erase(prefix_ + BookKey(value));
  }

  // What an earlier kernel left, in the order of the keys.
  absl::StatusOr<std::vector<T>> Inherit() const {
    std::vector<T> values;
    if (!is_kept()) return values;
    for (const BookEntry& entry : store_->Inherited(prefix_)) {
      JOIST_ASSIGN_OR_RETURN(values.emplace_back(), FromBookEntry<T>(entry));
    }
    return values;
  }

  // For a book of one entry. Leaves `value` alone if there is none.
  absl::Status InheritInto(T& value) const {
    JOIST_ASSIGN_OR_RETURN(std::vector<T> values, Inherit());
    if (!values.empty()) value = std::move(values.front());
    return absl::OkStatus();
  }

 private:
  BookStore* store_;
  std::string prefix_;
};

// Blocks or slices, in the order in which they were added.
template <typename T>
class SerialTable : public BookTable<T> {
 public:
  using BookTable<T>::BookTable;

  // Gives `value` the next serial number.
  void Add(T& value) {
    value.serial = ++last_serial_;
    this->Put(value);
  }

  // As Inherit(). What is added later follows these.
  absl::StatusOr<std::vector<T>> Resume() {
    JOIST_ASSIGN_OR_RETURN(std::vector<T> values, this->Inherit());
    if (!values.empty()) last_serial_ = values.back().serial;
    return values;
  }

 private:
  uint64_t last_serial_ = 0;
};

}  // namespace joist::internal
