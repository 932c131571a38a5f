// A record together with the stored data that it refers to, so that it can leave the process.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "joist/model/status.h"
#include "joist/stage/record_codec.h"

namespace joist::internal {

// A format number, the record, the id and the parts' sizes of each piece of data, and those parts.
class PackedRecord {
 public:
  using PartFilter = std::function<bool(const StoredParts& data, size_t part)>;

  // Parts that `is_needed` turns down arrive empty. By default all are needed.
  static absl::StatusOr<PackedRecord> Of(const BookEntry& record, const PartFilter& is_needed = {});

  // Its bytes are these, end to end. They are not copied, and last as long as this object.
  std::vector<std::string_view> pieces() const;
  size_t size() const;

  // Puts the data in `store`.
  template <typename T>
  static absl::StatusOr<T> Unpack(std::string_view bytes, BlockStore& store) {
    JOIST_ASSIGN_OR_RETURN(const Unpacked unpacked, UnpackData(bytes, store));
    RecordDecoder decoder(unpacked.record, unpacked.resolve);
    T value = decoder.Next<T>();
    JOIST_RETURN_IF_ERROR(decoder.Finish());
    return value;
  }

 private:
  struct Unpacked {
    std::string_view record;
    PartsResolver resolve;
  };

  static absl::StatusOr<Unpacked> UnpackData(std::string_view bytes, BlockStore& store);

  std::string head_;
  std::vector<PinnedBytes> parts_;
};

}  // namespace joist::internal
