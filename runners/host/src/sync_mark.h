// A small file that says how much of a database's log was once durable.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>

#include <absl/status/statusor.h>

namespace joist::internal {

// A log that ends early looks the same whether a crash tore its tail or it was damaged later. The
// mark tells them apart. It is written after each sync and is not synced itself, so it may lag, but
// is never ahead. Thread-safe.
class SyncMark {
 public:
  // 0 if the file is missing, or a crash has left it incomplete.
  static uint64_t Read(const std::filesystem::path& file);

  static absl::StatusOr<std::unique_ptr<SyncMark>> Open(const std::filesystem::path& file);

  SyncMark(const SyncMark&) = delete;
  SyncMark& operator=(const SyncMark&) = delete;
  ~SyncMark();

  void Advance(uint64_t sequence);

 private:
  explicit SyncMark(int descriptor) : descriptor_(descriptor) {}

  const int descriptor_;
  std::mutex mutex_;
  uint64_t sequence_ = 0;  // Guarded by mutex_.
};

}  // namespace joist::internal
