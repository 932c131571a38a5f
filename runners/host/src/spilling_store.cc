#include "joist/host/spilling_store.h"

#include <algorithm>
#include <optional>

#include "block_file.h"
#include "joist/model/format.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

constexpr std::string_view kExtension = ".spill";

// The first byte of what Preserve() returns. The parts follow, or the index of the file.
enum class Preserved : uint8_t { kInline = 0, kInFile = 1 };

// Below this, a file and its sync cost more than the copies that a database makes.
constexpr size_t kMostInlineBytes = size_t{128} << 10;

// What keeping `parts` costs, after giving back the room of buffers that are mostly empty.
uint64_t TrimAndMeasure(std::vector<std::string>& parts) {
  constexpr uint64_t kBookkeepingBytes = 128;
  uint64_t bytes = kBookkeepingBytes + parts.capacity() * sizeof(std::string);
  for (std::string& part : parts) {
    if (part.capacity() / 2 > part.size()) part.shrink_to_fit();
    bytes += part.capacity();
  }
  return bytes;
}

}  // namespace

// In memory, in a file or, once preserved, in both.
class SpillingStore::Parts final : public StoredParts, public std::enable_shared_from_this<Parts> {
 public:
  Parts(SpillingStore& store, uint64_t id) : store_(store), id_(id) {}

  ~Parts() override {
    if (reserved_bytes_ > 0) store_.memory_.Release(reserved_bytes_);
    if (file_ && !store_.keeps_files_) file_->Remove();
  }

  absl::Status Fill(std::vector<std::string> parts) {
    if (const uint64_t bytes = TrimAndMeasure(parts); store_.memory_.TryReserve(bytes)) {
      reserved_bytes_ = bytes;
      resident_ = std::move(parts);
      return absl::OkStatus();
    }
    BlockFile& file = NewFile();
    JOIST_RETURN_IF_ERROR(file.Write(std::move(parts)));
    store_.spilled_bytes_ += file.file_bytes();
    return absl::OkStatus();
  }

  BlockFile& NewFile() const { return file_.emplace(store_.disk_, store_.PathOf(id_)); }

  bool has_file() const { return file_.has_value(); }

  uint64_t id() const override { return id_; }
  size_t part_count() const override {
    return Spilled() ? Spilled()->part_count() : resident_.size();
  }
  size_t part_size(size_t part) const override {
    return Spilled() ? Spilled()->part_size(part) : resident_[part].size();
  }

  absl::StatusOr<PinnedBytes> Read(size_t part) const override {
    JOIST_RETURN_IF_ERROR(store_.CheckNotCancelled());
    if (!Spilled()) return PinnedBytes{resident_[part], shared_from_this()};
    if (part_size(part) == 0) return PinnedBytes{};
    JOIST_ASSIGN_OR_RETURN(std::string bytes, Spilled()->Read(part));
    const auto owner = std::make_shared<const std::string>(std::move(bytes));
    return PinnedBytes{*owner, owner};
  }

  absl::Status Preserve(ByteWriter& out) const {
    if (!file_ && reserved_bytes_ <= kMostInlineBytes) {
      out.PutByte(static_cast<uint8_t>(Preserved::kInline));
      for (const std::string& part : resident_) out.PutBytes(part);
      return absl::OkStatus();
    }
    if (!file_) JOIST_RETURN_IF_ERROR(NewFile().Write(resident_));
    out.PutByte(static_cast<uint8_t>(Preserved::kInFile));
    if (file_) file_->PutIndex(out);
    return absl::OkStatus();
  }

  absl::Status Sync() const { return file_ ? file_->Sync() : absl::OkStatus(); }

 private:
  // Null while the parts are in memory. Readers of those never look at file_.
  const BlockFile* Spilled() const { return reserved_bytes_ == 0 && file_ ? &*file_ : nullptr; }

  SpillingStore& store_;
  const uint64_t id_;
  std::vector<std::string> resident_;
  uint64_t reserved_bytes_ = 0;
  mutable std::optional<BlockFile> file_;
};

absl::StatusOr<std::shared_ptr<const StoredParts>> SpillingStore::Put(
    std::vector<std::string> parts) {
  JOIST_RETURN_IF_ERROR(CheckNotCancelled());
  auto stored = std::make_shared<Parts>(*this, next_id_++);
  JOIST_RETURN_IF_ERROR(stored->Fill(std::move(parts)));
  return stored;
}

absl::StatusOr<std::vector<std::string>> SpillingStore::Preserve(
    std::span<const std::shared_ptr<const StoredParts>> blocks) {
  std::vector<std::string> records;
  std::vector<const Parts*> in_files;
  for (const auto& block : blocks) {
    const auto& parts = dynamic_cast<const Parts&>(*block);
    ByteWriter record;
    JOIST_RETURN_IF_ERROR(parts.Preserve(record));
    if (parts.has_file()) in_files.push_back(&parts);
    records.push_back(record.Release());
  }
  if (in_files.empty()) return records;

  for (const Parts* parts : in_files) JOIST_RETURN_IF_ERROR(parts->Sync());
  if (const absl::Status status = disk_.Sync(directory_); !status.ok()) {
    return absl::Status(status.code(),
                        Format("cannot sync {}: {}", directory_.string(), status.message()));
  }
  return records;
}

absl::StatusOr<std::shared_ptr<const StoredParts>> SpillingStore::Recover(uint64_t id,
                                                                          std::string_view record) {
  next_id_ = std::max<uint64_t>(next_id_, id + 1);
  auto stored = std::make_shared<Parts>(*this, id);
  ByteReader in(record);
  const auto form = static_cast<Preserved>(in.GetByte());
  if (form == Preserved::kInFile) {
    stored->NewFile().GetIndex(in);
  } else if (form == Preserved::kInline) {
    std::vector<std::string> parts;
    while (!in.done()) parts.emplace_back(in.GetBytes());
    JOIST_RETURN_IF_ERROR(stored->Fill(std::move(parts)));
  } else {
    in.Fail();
  }
  if (!in.ok()) return absl::DataLossError(Format("the record of block {} is damaged", id));
  if (stored->has_file()) recovered_files_.insert(PathOf(id).filename());
  return stored;
}

absl::Status SpillingStore::RemoveStrayFiles() {
  const std::set<std::string> kept = std::exchange(recovered_files_, {});
  const absl::StatusOr<std::vector<std::string>> names = disk_.List(directory_);
  if (!names.ok()) {
    return {names.status().code(),
            Format("cannot list {}: {}", directory_.string(), names.status().message())};
  }
  for (const std::string& name : *names) {
    if (name.ends_with(kExtension) && !kept.contains(name)) {
      disk_.Remove(directory_ / name).IgnoreError();
    }
  }
  return absl::OkStatus();
}

std::filesystem::path SpillingStore::PathOf(uint64_t id) const {
  return directory_ / Format("{}{}", id, kExtension);
}

absl::Status SpillingStore::CheckNotCancelled() const {
  return is_cancelled_ ? absl::CancelledError("the job has ended") : absl::OkStatus();
}

}  // namespace joist::internal
