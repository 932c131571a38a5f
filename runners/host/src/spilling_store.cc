#include "joist/host/spilling_store.h"

#include "joist/model/format.h"
#include "joist/model/status.h"
#include "part_codec.h"

namespace joist::internal {
namespace {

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

class SpillingStore::ResidentParts final : public StoredParts,
                                           public std::enable_shared_from_this<ResidentParts> {
 public:
  ResidentParts(SpillingStore& store, std::vector<std::string> parts, uint64_t reserved_bytes)
      : store_(store),
        id_(store.next_id_++),
        parts_(std::move(parts)),
        reserved_bytes_(reserved_bytes) {}
  ~ResidentParts() override { store_.memory_.Release(reserved_bytes_); }

  uint64_t id() const override { return id_; }
  size_t part_count() const override { return parts_.size(); }
  size_t part_size(size_t part) const override { return parts_[part].size(); }

  absl::StatusOr<PinnedBytes> Read(size_t part) const override {
    JOIST_RETURN_IF_ERROR(store_.CheckNotCancelled());
    return PinnedBytes{parts_[part], shared_from_this()};
  }

 private:
  SpillingStore& store_;
  const uint64_t id_;
  const std::vector<std::string> parts_;
  const uint64_t reserved_bytes_;
};

class SpillingStore::SpilledParts final : public StoredParts {
 public:
  explicit SpilledParts(SpillingStore& store) : store_(store), id_(store.next_id_++) {}

  // A file that cannot be removed now goes with the job's scratch directory.
  ~SpilledParts() override { store_.disk_.Remove(path()).IgnoreError(); }

  absl::Status Write(std::vector<std::string> parts) {
    index_.resize(parts.size());
    for (size_t i = 0; i < parts.size(); ++i) index_[i].size = parts[i].size();
    CompressParts(parts);
    uint64_t end = 0;
    for (size_t i = 0; i < parts.size(); ++i) {
      end += parts[i].size();
      index_[i].end = end;
      index_[i].checksum = Checksum(parts[i]);
    }

    if (const absl::Status status = store_.disk_.Write(path(), parts); !status.ok()) {
      return {status.code(),
              Format("cannot write the spill file {}: {}", path().string(), status.message())};
    }
    store_.spilled_bytes_ += end;
    return absl::OkStatus();
  }

  uint64_t id() const override { return id_; }
  size_t part_count() const override { return index_.size(); }
  size_t part_size(size_t part) const override { return index_[part].size; }

  absl::StatusOr<PinnedBytes> Read(size_t part) const override {
    JOIST_RETURN_IF_ERROR(store_.CheckNotCancelled());
    if (part_size(part) == 0) return PinnedBytes{};
    absl::StatusOr<std::string> bytes = Load(part);
    if (!bytes.ok()) {
      return absl::DataLossError(
          Format("cannot read the spill file {}: {}", path().string(), bytes.status().message()));
    }
    const auto owner = std::make_shared<const std::string>(*std::move(bytes));
    return PinnedBytes{*owner, owner};
  }

 private:
  struct Entry {
    uint64_t size = 0;      // Before compression.
    uint64_t end = 0;       // In the file, where the next part starts.
    uint64_t checksum = 0;  // Of the bytes in the file.
  };

  std::filesystem::path path() const { return store_.directory_ / Format("{}.spill", id_); }

  absl::StatusOr<std::string> Load(size_t part) const {
    const Entry& entry = index_[part];
    const uint64_t start = part == 0 ? 0 : index_[part - 1].end;
    JOIST_ASSIGN_OR_RETURN(std::string stored, store_.disk_.Read(path(), start, entry.end - start));
    if (stored.size() != entry.end - start) {
      return absl::DataLossError(Format("it is truncated before byte {}", entry.end));
    }
    if (Checksum(stored) != entry.checksum) {
      return absl::DataLossError(
          Format("it is damaged: bytes {} to {} do not match their checksum", start, entry.end));
    }
    return DecompressPart(std::move(stored), entry.size);
  }

  SpillingStore& store_;
  const uint64_t id_;
  std::vector<Entry> index_;
};

absl::StatusOr<std::shared_ptr<const StoredParts>> SpillingStore::Put(
    std::vector<std::string> parts) {
  JOIST_RETURN_IF_ERROR(CheckNotCancelled());
  if (const uint64_t bytes = TrimAndMeasure(parts); memory_.TryReserve(bytes)) {
    return std::make_shared<ResidentParts>(*this, std::move(parts), bytes);
  }
  auto spilled = std::make_shared<SpilledParts>(*this);
  JOIST_RETURN_IF_ERROR(spilled->Write(std::move(parts)));
  return spilled;
}

absl::Status SpillingStore::CheckNotCancelled() const {
  return is_cancelled_ ? absl::CancelledError("the job has ended") : absl::OkStatus();
}

}  // namespace joist::internal
