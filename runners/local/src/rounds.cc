#include "rounds.h"

#include <algorithm>
#include <chrono>

namespace joist::internal {

std::optional<StageId> Rounds::Next(const std::vector<StageId>& ready, bool is_busy,
                                    Timestamp now) const {
  if (ready.empty()) return std::nullopt;
  if (!current_) return ready.front();
  if (std::binary_search(ready.begin(), ready.end(), *current_) && CanGoOn(now)) return current_;
  if (is_busy) return std::nullopt;
  const auto next = std::upper_bound(ready.begin(), ready.end(), *current_);
  return next == ready.end() ? ready.front() : *next;
}

void Rounds::OnBundleStart(StageId stage, Timestamp now) {
  if (stage == current_ && CanGoOn(now)) return;
  current_ = stage;
  turn_start_ = now;
}

bool Rounds::CanGoOn(Timestamp now) const {
  constexpr Duration kOpenTime = std::chrono::seconds(1);
  if (!current_) return false;
  return now - turn_start_ < kOpenTime ||
         (!IsUnboundedSource(plan_.stages[*current_]) && graph_.backlog_bytes(*current_) > 0);
}

}  // namespace joist::internal
