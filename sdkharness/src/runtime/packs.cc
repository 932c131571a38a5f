#include "joist/harness/packs.h"

#include <string>

namespace joist::internal {
namespace {

// A pack is emitted once it has this size, so the writer holds at most that for each shard.
constexpr size_t kPackBytes = size_t{16} << 10;

}  // namespace

PackWriter::PackWriter(int shards)
    : packs_(static_cast<size_t>(shards)), output_(std::make_unique<Output<ShardPack>>()) {}

PackWriter::~PackWriter() = default;

Outlet& PackWriter::outlet() { return output_->outlet(); }

void PackWriter::Start(const ElementInfo& info, const WindowRule* rule) {
  output_->SetWindowRule(rule);
  output_->SetInfo(info);
}

ByteWriter& PackWriter::Add(std::string_view encoded_key) {
  const int shard = KeyGroupOf(encoded_key, static_cast<int>(packs_.size()));
  ByteWriter& pack = packs_[shard];
  if (pack.empty()) started_.push_back(shard);
  if (pack.size() >= kPackBytes) Emit(shard);
  pack.PutRaw(encoded_key);
  return pack;
}

void PackWriter::Finish() {
  for (const int shard : started_) Emit(shard);
  started_.clear();
}

void PackWriter::Flush() { output_->Flush(); }

// A writer that one huge accumulator has stretched gives its memory away.
void PackWriter::Emit(int shard) {
  ByteWriter& pack = packs_[shard];
  Bytes bytes{pack.size() > 2 * kPackBytes ? pack.Release() : std::string(pack.view())};
  pack.Clear();
  (*output_)(ShardPack(shard, std::move(bytes)));
}

}  // namespace joist::internal
