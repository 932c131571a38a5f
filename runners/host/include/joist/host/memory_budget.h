// How --memory is divided, and who holds how much of it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>

namespace joist::internal {

// The memory of all jobs in a process. Half is for blocks, a quarter for the buffers of running
// bundles, and a quarter for what is not counted: messages in transit and the allocator's slack.
class MemoryBudget {
 public:
  MemoryBudget(uint64_t bytes, int concurrent_bundles);

 private:
  friend class MemoryAccount;

  const uint64_t block_limit_;
  const size_t working_bytes_;

  std::mutex mutex_;
  uint64_t used_ = 0;  // Guarded by mutex_.
};

// One job's use of the budget, which must outlive it. Thread-safe.
class MemoryAccount {
 public:
  // `limit` is the job's own, and is divided as the budget is.
  MemoryAccount(MemoryBudget& budget, std::optional<uint64_t> limit, int concurrent_bundles);

  // Takes room for a block, if there is any. The last eighth of the budget is kept for jobs that
  // hold little, so that a large job does not force a small one onto the disk.
  bool TryReserve(uint64_t bytes);
  void Release(uint64_t bytes);

  // The same, for a copy of what is on disk anyway. Such copies get at most half of the room.
  bool TryReserveForCache(uint64_t bytes);
  void ReleaseFromCache(uint64_t bytes);

  // How much one running bundle may hold in its buffers.
  size_t working_bytes() const { return working_bytes_; }

 private:
  MemoryBudget& budget_;
  uint64_t block_limit_;
  size_t working_bytes_;
  uint64_t used_ = 0;  // Guarded by the budget's mutex_.
  std::atomic<uint64_t> cached_ = 0;
};

}  // namespace joist::internal
