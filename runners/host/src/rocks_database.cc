#include <algorithm>
#include <atomic>
#include <cstdarg>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <system_error>
#include <utility>

#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/listener.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/table_properties_collectors.h>

#include "joist/host/database.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "sync_mark.h"

namespace joist::internal {
namespace {

constexpr const char* kMarkFile = "SYNCED";
constexpr const char* kUnusedKey = "";  // No real key is empty.

rocksdb::Slice ToSlice(std::string_view bytes) { return {bytes.data(), bytes.size()}; }

// RocksDB's own log would grow without limit, and say nothing that its statuses do not.
class SilentLogger final : public rocksdb::Logger {
 public:
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

bool IsDiskFull(const rocksdb::Status& status) {
  const std::string cause = status.ToString();
  return status.IsNoSpace() || cause.find("File too large") != std::string::npos ||
         cause.find("quota exceeded") != std::string::npos ||
         cause.find("Skip writing buffer") != std::string::npos;  // Of a log that met one of those.
}

// Leaves it to the next write to recover from a full disk. RocksDB would take a quota or a limit on
// files as fatal, and its own recovery waits for the room of a whole write buffer.
class FullDiskListener final : public rocksdb::EventListener {
 public:
  void OnBackgroundError(rocksdb::BackgroundErrorReason /*reason*/,
                         rocksdb::Status* error) override {
    if (IsDiskFull(*error)) *error = rocksdb::Status(*error, rocksdb::Status::kHardError);
  }

  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason /*reason*/, rocksdb::Status error,
                            bool* is_automatic) override {
    if (IsDiskFull(error)) *is_automatic = false;
  }
};

rocksdb::Options MakeOptions(uint64_t memory_bytes) {
  constexpr uint64_t kLeastBytes = uint64_t{1} << 20;
  constexpr uint64_t kMostWriteBuffer = uint64_t{32} << 20;  // A restart replays up to two.
  constexpr int kBloomBitsPerKey = 10;

  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::NewLRUCache(std::max(memory_bytes / 2, kLeastBytes));
  table.cache_index_and_filter_blocks = true;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(kBloomBitsPerKey));

  // Keeps the index and filter of a large file from being read whole for one key.
  table.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  table.partition_filters = true;

  rocksdb::Options options;
  options.create_if_missing = true;
  options.info_log = std::make_shared<SilentLogger>();
  options.listeners.push_back(std::make_shared<FullDiskListener>());
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.write_buffer_size = std::clamp(memory_bytes / 4, kLeastBytes, kMostWriteBuffer);
  options.compression = rocksdb::kLZ4Compression;
  options.level_compaction_dynamic_level_bytes = true;
  options.max_open_files = 256;
  options.max_manifest_file_size = uint64_t{16} << 20;
  options.db_host_id = "";  // Otherwise each table names this machine.
  options.allow_fallocate = false;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kPointInTimeRecovery;

  // Timers and blocks are queues. Their tombstones would slow every read of the front.
  options.table_properties_collector_factories.push_back(
      rocksdb::NewCompactOnDeletionCollectorFactory(/*sliding_window_size=*/4096,
                                                    /*deletion_trigger=*/2048));
  return options;
}

absl::Status FromRocks(const rocksdb::Status& status, const std::filesystem::path& directory) {
  if (status.ok()) return absl::OkStatus();
  const std::string where = Format("the database in {}", directory.string());
  if (status.IsCorruption()) {
    return absl::DataLossError(Format("{} is damaged: {}", where, status.ToString()));
  }
  return {IsDiskFull(status) ? absl::StatusCode::kResourceExhausted
                             : absl::StatusCode::kFailedPrecondition,
          Format("cannot use {}: {}", where, status.ToString())};
}

class RocksDatabase final : public Database {
 public:
  RocksDatabase(std::filesystem::path directory, std::unique_ptr<rocksdb::DB> rocks,
                std::unique_ptr<SyncMark> mark)
      : directory_(std::move(directory)), rocks_(std::move(rocks)), mark_(std::move(mark)) {}

  absl::StatusOr<std::optional<std::string>> Get(std::string_view key) const override {
    std::string value;
    const rocksdb::Status status = rocks_->Get({}, ToSlice(key), &value);
    if (status.IsNotFound()) return std::nullopt;
    JOIST_RETURN_IF_ERROR(FromRocks(status, directory_));
    return value;
  }

  absl::Status Scan(std::string_view begin, std::string_view end,
                    const OrderedStore::Visitor& visit) const override {
    const rocksdb::Slice upper_bound = ToSlice(end);
    rocksdb::ReadOptions options;
    options.iterate_upper_bound = &upper_bound;
    const std::unique_ptr<rocksdb::Iterator> cursor(rocks_->NewIterator(options));
    for (cursor->Seek(ToSlice(begin)); cursor->Valid(); cursor->Next()) {
      if (!visit(cursor->key().ToStringView(), cursor->value().ToStringView())) break;
    }
    return FromRocks(cursor->status(), directory_);
  }

  absl::Status Write(const DatabaseBatch& batch) override {
    if (has_failed_) Recover();
    const std::shared_lock writing(recovery_mutex_);

    rocksdb::WriteBatch rocks_batch;
    rocksdb::Status status = Translate(batch, rocks_batch);
    if (status.ok()) {
      // All that is visible now will have been synced with this batch, if not before.
      const uint64_t durable = rocks_->GetLatestSequenceNumber() + rocks_batch.Count();
      rocksdb::WriteOptions options;
      options.sync = true;
      status = rocks_->Write(options, &rocks_batch);
      if (status.ok()) mark_->Advance(durable);
    }
    if (!status.ok()) has_failed_ = true;
    JOIST_RETURN_IF_ERROR(FromRocks(status, directory_));
    for (const std::string& prefix : batch.erased_prefixes) Reclaim(prefix);
    return absl::OkStatus();
  }

 private:
  static rocksdb::Status Translate(const DatabaseBatch& batch, rocksdb::WriteBatch& out) {
    for (const std::string& prefix : batch.erased_prefixes) {
      rocksdb::Status status = out.DeleteRange(prefix, KeyAfterPrefix(prefix));
      if (!status.ok()) return status;
    }
    for (const auto& [key, value] : batch.writes) {
      rocksdb::Status status = value ? out.Put(key, *value) : out.Delete(key);
      if (!status.ok()) return status;
    }
    return rocksdb::Status::OK();
  }

  // After a failed write RocksDB takes no more until it is resumed, and aborts if it then writes to
  // the same log. Resuming starts a new log only if there is something to flush.
  void Recover() {
    const std::unique_lock alone(recovery_mutex_);
    if (!has_failed_.exchange(false) || !rocks_->Resume().ok()) return;
    rocksdb::WriteOptions unlogged;
    unlogged.disableWAL = true;
    rocks_->Delete(unlogged, kUnusedKey).PermitUncheckedError();
    if (!rocks_->Flush({}).ok()) rocks_->Resume().PermitUncheckedError();
  }

  // An idle database would otherwise keep the erased files for ever.
  void Reclaim(const std::string& prefix) {
    constexpr uint64_t kWorthCompacting = uint64_t{1} << 20;
    const std::string end = KeyAfterPrefix(prefix);
    const rocksdb::Range range(prefix, end);
    uint64_t bytes = 0;
    rocks_->GetApproximateSizes(&range, 1, &bytes).PermitUncheckedError();
    if (bytes < kWorthCompacting) return;
    rocksdb::CompactRangeOptions options;
    options.exclusive_manual_compaction = false;
    rocks_->CompactRange(options, &range.start, &range.limit).PermitUncheckedError();
  }

  const std::filesystem::path directory_;
  const std::unique_ptr<rocksdb::DB> rocks_;
  const std::unique_ptr<SyncMark> mark_;
  std::shared_mutex recovery_mutex_;  // Shared by writes.
  std::atomic<bool> has_failed_ = false;
};

// Opening for writing would drop all that follows a damaged record of the log.
absl::Status CheckNothingIsLost(const rocksdb::Options& options,
                                const std::filesystem::path& directory) {
  const uint64_t synced = SyncMark::Read(directory / kMarkFile);
  if (synced == 0) return absl::OkStatus();
  rocksdb::Options reading = options;
  reading.create_if_missing = false;
  rocksdb::DB* opened = nullptr;
  const rocksdb::Status status = rocksdb::DB::OpenForReadOnly(reading, directory, &opened);
  const std::unique_ptr<rocksdb::DB> rocks(opened);
  if (status.IsPathNotFound() || status.IsNotFound()) {
    return FromRocks(rocksdb::Status::Corruption(status.ToString()), directory);
  }
  JOIST_RETURN_IF_ERROR(FromRocks(status, directory));
  if (rocks->GetLatestSequenceNumber() >= synced) return absl::OkStatus();
  return absl::DataLossError(
      Format("the database in {} is damaged: its log (*.log) ends at write {}, but {} were synced",
             directory.string(), rocks->GetLatestSequenceNumber(), synced));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> OpenDatabase(const std::filesystem::path& directory,
                                                       uint64_t memory_bytes) {
  const rocksdb::Options options = MakeOptions(memory_bytes);
  JOIST_RETURN_IF_ERROR(CheckNothingIsLost(options, directory));
  rocksdb::DB* opened = nullptr;
  JOIST_RETURN_IF_ERROR(FromRocks(rocksdb::DB::Open(options, directory, &opened), directory));
  std::unique_ptr<rocksdb::DB> rocks(opened);
  JOIST_ASSIGN_OR_RETURN(std::unique_ptr<SyncMark> mark, SyncMark::Open(directory / kMarkFile));
  return std::make_unique<RocksDatabase>(directory, std::move(rocks), std::move(mark));
}

}  // namespace joist::internal
