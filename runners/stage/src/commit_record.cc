#include "joist/stage/commit_record.h"

#include <absl/container/flat_hash_map.h>

#include "joist/model/format.h"
#include "joist/stage/record_codec.h"

namespace joist::internal {
namespace {

constexpr uint8_t kFormatVersion = 1;

}  // namespace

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
