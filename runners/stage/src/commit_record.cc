#include "joist/stage/commit_record.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>

#include "joist/model/format.h"
#include "joist/stage/record_codec.h"

namespace joist::internal {
namespace {

constexpr uint8_t kFormatVersion = 1;

}  // namespace

bool IsConsistent(const Page& page) { return !page.data || page.part < page.data->part_count(); }

bool IsConsistent(const Block& block) {
  return block.data && block.counts.size() == block.data->part_count() &&
         block.encoding <= Block::Encoding::kByKeyGroup &&
         std::ranges::all_of(block.counts, [](int64_t count) { return count >= 0; });
}

bool IsConsistent(const Slice& slice) {
  return slice.key_group >= 0 && slice.begin >= 0 && slice.begin <= slice.end;
}

bool IsConsistent(const SideWindow& side) {
  return side.pages.size() == side.first_keys.size() &&
         std::ranges::all_of(side.pages, [](const Page& page) { return page.data != nullptr; });
}

std::string EncodeCommitRecord(const CommitRecord& record) {
  RecordEncoder encoder;
  encoder.Put(kFormatVersion);
  encoder.Put(record);
  return encoder.Release().value;
}

absl::StatusOr<CommitRecord> DecodeCommitRecord(std::string_view bytes,
                                                const PartsResolver& resolve) {
  RecordDecoder decoder(bytes, resolve);
  if (const auto version = decoder.Next<uint64_t>(); version != kFormatVersion) {
    return absl::DataLossError(
        Format("A commit record has format {}, but this Joist reads {}.", version, kFormatVersion));
  }
  auto record = decoder.Next<CommitRecord>();
  if (absl::Status status = decoder.Finish(); !status.ok()) return status;
  return record;
}

PartsResolver ResolverFor(const BookEntry& entry) {
  absl::flat_hash_map<uint64_t, std::shared_ptr<const StoredParts>> by_id;
  for (const auto& data : entry.data) by_id.emplace(data->id(), data);
  return [by_id = std::move(by_id)](uint64_t id) {
    const auto found = by_id.find(id);
    return found == by_id.end() ? nullptr : found->second;
  };
}

}  // namespace joist::internal
