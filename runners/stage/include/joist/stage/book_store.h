// Where a kernel keeps a copy of its books, so that another kernel can go on from them.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "joist/stage/block.h"

namespace joist::internal {

struct BookEntry {
  std::string value;
  std::vector<std::shared_ptr<const StoredParts>> data;  // All that the value refers to by id.
};

// One stage's small map of unfinished work, holds and watermarks. Between any two events it agrees
// with the stage's OrderedStore, and the two together are all that the stage needs to go on. Only
// the kernel's own thread calls it.
class BookStore {
 public:
  virtual ~BookStore() = default;

  virtual void Put(std::string_view key, BookEntry entry) = 0;
  virtual void Erase(std::string_view key) = 0;

  // What an earlier kernel left under the keys that start with `prefix`, in the order of the keys.
  // Called only while a kernel is being made.
  virtual std::vector<BookEntry> Inherited(std::string_view prefix) const = 0;
};

}  // namespace joist::internal
