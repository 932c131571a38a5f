// The unit in which data moves between stages.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "joist/model/time.h"

namespace joist::internal {

// Bytes that stay in memory while this object lives.
struct PinnedBytes {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
};

// An immutable list of byte strings, in memory or spilled. The space is freed with the last
// reference. Thread-safe.
class StoredParts {
 public:
  virtual ~StoredParts() = default;

  virtual uint64_t id() const = 0;  // Unique within its store.
  virtual size_t part_count() const = 0;
  virtual size_t part_size(size_t part) const = 0;
  virtual absl::StatusOr<PinnedBytes> Read(size_t part) const = 0;
};

// One stored byte string.
struct Page {
  size_t size() const { return data->part_size(part); }
  absl::StatusOr<PinnedBytes> Read() const { return data->Read(part); }

  std::shared_ptr<const StoredParts> data;
  size_t part = 0;
};

// Where everything that grows with the data is kept. Thread-safe.
class BlockStore {
 public:
  virtual ~BlockStore() = default;

  virtual absl::StatusOr<std::shared_ptr<const StoredParts>> Put(
      std::vector<std::string> parts) = 0;

  // How much one running bundle may hold outside the store, all its buffers together.
  virtual size_t working_bytes() const = 0;
};

// Output of one bundle for one destination.
struct Block {
  enum class Encoding : uint8_t {
    kWindowedValues,  // Each part is whole windowed values, as the Fn API carries them.
    kByKeyGroup,      // The same, and part i holds the keys of key group i.
  };

  Encoding encoding = Encoding::kWindowedValues;
  Timestamp min_timestamp = Timestamp::Max();
  std::vector<int64_t> counts;  // Of the values in each part.
  std::shared_ptr<const StoredParts> data;
  uint64_t serial = 0;  // Its place in the books of whoever holds it.
};

inline uint64_t BytesOf(const Block& block) {
  uint64_t bytes = 0;
  for (size_t part = 0; part < block.data->part_count(); ++part) {
    bytes += block.data->part_size(part);
  }
  return bytes;
}

}  // namespace joist::internal
