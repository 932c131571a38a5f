#include "joist/harness/outlet.h"

#include <algorithm>
#include <chrono>

#include <absl/cleanup/cleanup.h>

#include "bundle/step.h"

namespace joist::internal {
namespace {

// Batches grow while their readers take less than this, and shrink when they take more.
constexpr std::chrono::microseconds kTargetBatchTime{10'000};

}  // namespace

void Outlet::StartBundle() {
  element_count_ = 0;
  SetLimit(1);
}

void Outlet::Flush() {
  if (batch_.size() == 0) return;
  element_count_.store(element_count() + static_cast<int64_t>(batch_.WindowedSize()),
                       std::memory_order_relaxed);
  const auto start = std::chrono::steady_clock::now();
  // The batch is emptied even if a reader throws, since the user's code may catch that and go on.
  const absl::Cleanup clear = [&] { batch_.Clear(); };
  for (Step* reader : readers_) reader->Consume(batch_);

  const auto elapsed = std::chrono::steady_clock::now() - start;
  const size_t if_quick = batch_.size() >= limit_ ? std::min(2 * limit_, kMaxBatchSize) : limit_;
  size_t limit = 2 * elapsed < kTargetBatchTime ? if_quick : limit_;
  if (elapsed > kTargetBatchTime) {
    limit = std::max<size_t>(1, batch_.size() * kTargetBatchTime / elapsed);
  }
  BundleChannel* const channel = readers_.empty() ? nullptr : readers_.front()->scope().channel;
  SetLimit(channel == nullptr ? limit : channel->NextBatchLimit(if_quick, limit));
}

void Outlet::OnFull() {
  if (!holding_) {
    Flush();
  } else if (batch_.size() >= limit_) {
    SetLimit(2 * batch_.size());
  }
}

void Outlet::SetLimit(size_t limit) {
  batch_.Reserve(limit);
  limit_ = limit;
}

}  // namespace joist::internal
