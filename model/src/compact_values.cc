#include "joist/model/compact_values.h"

#include <limits>

#include "joist/model/wire.h"

namespace joist::internal {
namespace {

constexpr std::string_view kMark = "\xff\xffjoist1";

}  // namespace

bool CompactChunk::StartsAt(std::string_view bytes) { return bytes.starts_with(kMark); }

CompactChunk CompactChunk::Read(ByteReader& in) {
  if (in.GetRaw(kMark.size()) != kMark) in.Fail();
  const uint64_t key_groups = in.GetVarint();
  if (key_groups > std::numeric_limits<int>::max()) in.Fail();
  CompactChunk chunk{.key_groups = static_cast<int>(key_groups), .min_timestamp = GetTimestamp(in)};
  for (uint64_t parts = in.GetVarint(); parts > 0 && in.ok(); --parts) {
    const uint64_t key_group = in.GetVarint();
    const uint64_t count = in.GetVarint();
    const std::string_view values = in.GetBytes();
    const bool starts_with_header = values.starts_with('\1');
    if (key_group >= key_groups || count == 0 || count > values.size() || !starts_with_header) {
      in.Fail();
    }
    chunk.parts.push_back({static_cast<int>(key_group), static_cast<int64_t>(count), values});
  }
  return chunk;
}

void CompactChunk::Write(ByteWriter& out) const {
  out.PutRaw(kMark);
  out.PutVarint(static_cast<uint64_t>(key_groups));
  PutTimestamp(out, min_timestamp);
  out.PutVarint(parts.size());
  for (const Part& part : parts) {
    out.PutVarint(static_cast<uint64_t>(part.key_group));
    out.PutVarint(static_cast<uint64_t>(part.count));
    out.PutBytes(part.values);
  }
}

}  // namespace joist::internal
