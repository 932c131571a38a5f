#include "joist/host/memory_budget.h"

#include <algorithm>

#include "joist/model/check.h"

namespace joist::internal {
namespace {

uint64_t BlockShare(uint64_t bytes) { return bytes / 2; }

size_t WorkingShare(uint64_t bytes, int concurrent_bundles) {
  constexpr uint64_t kLeast = 4096;  // A bundle must be able to make progress.
  return std::max(bytes / 4 / static_cast<uint64_t>(std::max(concurrent_bundles, 1)), kLeast);
}

}  // namespace

MemoryBudget::MemoryBudget(uint64_t bytes, int concurrent_bundles)
    : block_limit_(BlockShare(bytes)), working_bytes_(WorkingShare(bytes, concurrent_bundles)) {}

MemoryAccount::MemoryAccount(MemoryBudget& budget, std::optional<uint64_t> limit,
                             int concurrent_bundles)
    : budget_(budget), block_limit_(budget.block_limit_), working_bytes_(budget.working_bytes_) {
  if (!limit) return;
  block_limit_ = std::min(block_limit_, BlockShare(*limit));
  working_bytes_ = std::min(working_bytes_, WorkingShare(*limit, concurrent_bundles));
}

bool MemoryAccount::TryReserve(uint64_t bytes) {
  const uint64_t kept_for_small_jobs = budget_.block_limit_ / 8;

  const std::lock_guard lock(budget_.mutex_);
  const bool is_small = used_ + bytes <= kept_for_small_jobs / 4;
  const uint64_t shared_limit = budget_.block_limit_ - (is_small ? 0 : kept_for_small_jobs);
  if (used_ + bytes > block_limit_ || budget_.used_ + bytes > shared_limit) return false;
  used_ += bytes;
  budget_.used_ += bytes;
  return true;
}

void MemoryAccount::Release(uint64_t bytes) {
  const std::lock_guard lock(budget_.mutex_);
  JOIST_CHECK(bytes <= used_, "released memory that was never reserved");
  used_ -= bytes;
  budget_.used_ -= bytes;
}

bool MemoryAccount::TryReserveForCache(uint64_t bytes) {
  if (cached_.fetch_add(bytes) + bytes <= block_limit_ / 2 && TryReserve(bytes)) return true;
  cached_ -= bytes;
  return false;
}

void MemoryAccount::ReleaseFromCache(uint64_t bytes) {
  cached_ -= bytes;
  Release(bytes);
}

}  // namespace joist::internal
