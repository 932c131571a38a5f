#include "packed_record.h"

#include <cstdint>
#include <map>
#include <memory>
#include <utility>

#include "joist/model/format.h"

namespace joist::internal {
namespace {

// Savepoints hold packed records, so this has to change whenever their fields do.
constexpr uint64_t kFormat = 2;

}  // namespace

absl::StatusOr<PackedRecord> PackedRecord::Of(const BookEntry& record,
                                              const PartFilter& is_needed) {
  std::map<uint64_t, const StoredParts*> by_id;
  for (const auto& data : record.data) by_id.emplace(data->id(), data.get());

  PackedRecord packed;
  ByteWriter head;
  head.PutVarint(kFormat);
  head.PutBytes(record.value);
  head.PutVarint(by_id.size());
  for (const auto& [id, data] : by_id) {
    head.PutVarint(id);
    head.PutVarint(data->part_count());
    for (size_t part = 0; part < data->part_count(); ++part) {
      const size_t size = !is_needed || is_needed(*data, part) ? data->part_size(part) : 0;
      head.PutVarint(size);
      if (size == 0) continue;
      JOIST_ASSIGN_OR_RETURN(packed.parts_.emplace_back(), data->Read(part));
    }
  }
  packed.head_ = head.Release();
  return packed;
}

std::vector<std::string_view> PackedRecord::pieces() const {
  std::vector<std::string_view> pieces = {head_};
  for (const PinnedBytes& part : parts_) pieces.push_back(part.bytes);
  return pieces;
}

size_t PackedRecord::size() const {
  size_t size = head_.size();
  for (const PinnedBytes& part : parts_) size += part.bytes.size();
  return size;
}

absl::StatusOr<PackedRecord::Unpacked> PackedRecord::UnpackData(std::string_view bytes,
                                                                BlockStore& store) {
  ByteReader in(bytes);
  if (const uint64_t format = in.GetVarint(); format != kFormat) {
    return absl::FailedPreconditionError(
        Format("The snapshot has format {}, but this Joist reads {}.", format, kFormat));
  }
  const std::string_view record = in.GetBytes();
  std::map<uint64_t, std::vector<uint64_t>> sizes_by_id;
  for (uint64_t left = in.GetVarint(); left > 0 && in.ok(); --left) {
    std::vector<uint64_t>& sizes = sizes_by_id[in.GetVarint()];
    for (uint64_t parts = in.GetVarint(); parts > 0 && in.ok(); --parts) {
      sizes.push_back(in.GetVarint());
    }
  }

  std::map<uint64_t, std::shared_ptr<const StoredParts>> by_id;
  for (const auto& [id, sizes] : sizes_by_id) {
    std::vector<std::string> parts;
    parts.reserve(sizes.size());
    for (const uint64_t size : sizes) parts.emplace_back(in.GetRaw(size));
    JOIST_ASSIGN_OR_RETURN(by_id[id], store.Put(std::move(parts)));
  }
  if (!in.ok() || !in.done()) return absl::DataLossError("The engine delivered damaged data.");
  return Unpacked{record, [by_id = std::move(by_id)](uint64_t id) {
                    const auto found = by_id.find(id);
                    return found == by_id.end() ? nullptr : found->second;
                  }};
}

}  // namespace joist::internal
