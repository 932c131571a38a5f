#include "block_file.h"

#include <algorithm>
#include <limits>

#include "joist/model/format.h"
#include "joist/model/status.h"
#include "part_codec.h"

namespace joist::internal {

absl::Status BlockFile::Write(std::vector<std::string> parts) {
  index_.resize(parts.size());
  for (size_t i = 0; i < parts.size(); ++i) index_[i].size = parts[i].size();
  CompressParts(parts);
  for (size_t i = 0; i < parts.size(); ++i) {
    index_[i].end = StartOf(i) + parts[i].size();
    index_[i].checksum = Checksum(parts[i]);
  }
  return WriteError(disk_.Write(path_, parts));
}

absl::Status BlockFile::Sync() const { return WriteError(disk_.Sync(path_)); }

absl::Status BlockFile::WriteError(const absl::Status& cause) const {
  if (cause.ok()) return cause;
  return {cause.code(),
          Format("cannot write the spill file {}: {}", path_.string(), cause.message())};
}

absl::StatusOr<std::string> BlockFile::Read(size_t part) const {
  absl::StatusOr<std::string> bytes = Load(part);
  if (bytes.ok()) return bytes;
  return absl::DataLossError(
      Format("cannot read the spill file {}: {}", path_.string(), bytes.status().message()));
}

absl::StatusOr<std::string> BlockFile::Load(size_t part) const {
  const Entry& entry = index_[part];
  const uint64_t start = StartOf(part);
  JOIST_ASSIGN_OR_RETURN(std::string stored, disk_.Read(path_, start, entry.end - start));
  if (stored.size() != entry.end - start) {
    return absl::DataLossError(Format("it is truncated before byte {}", entry.end));
  }
  if (Checksum(stored) != entry.checksum) {
    return absl::DataLossError(
        Format("it is damaged: bytes {} to {} do not match their checksum", start, entry.end));
  }
  return DecompressPart(std::move(stored), entry.size);
}

void BlockFile::PutIndex(ByteWriter& out) const {
  for (size_t part = 0; part < index_.size(); ++part) {
    out.PutVarint(index_[part].size);
    if (index_[part].size == 0) continue;
    out.PutVarint(index_[part].end - StartOf(part));
    out.PutBigEndian(index_[part].checksum);
  }
}

void BlockFile::GetIndex(ByteReader& in) {
  while (!in.done()) {
    Entry entry{.size = in.GetVarint(), .end = file_bytes()};
    if (entry.size > 0) {
      const uint64_t stored_size = in.GetVarint();
      const uint64_t room = std::numeric_limits<int64_t>::max() - entry.end;
      if (stored_size == 0 || stored_size > std::min(entry.size, room)) return in.Fail();
      entry.end += stored_size;
      entry.checksum = in.GetBigEndian<uint64_t>();
    }
    index_.push_back(entry);
  }
}

}  // namespace joist::internal
