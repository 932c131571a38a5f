#include "stage_picker.h"

#include <algorithm>
#include <tuple>

#include "joist/local/mode.h"

namespace joist::internal {

StageId StagePicker::Pick(const std::vector<StageId>& ready) {
  constexpr int64_t kPatience = 32;
  const auto priority = [this](StageId id) {
    const bool is_source = IsUnboundedSource(plan_.stages[id]);
    const int64_t overdue = std::max<int64_t>(passed_over_[id] - kPatience, 0);
    return std::tuple(overdue, !is_source, is_source ? passed_over_[id] : 0, id);
  };
  const StageId picked = *std::max_element(
      ready.begin(), ready.end(), [&](StageId a, StageId b) { return priority(a) < priority(b); });

  for (const StageId id : ready) ++passed_over_[id];
  passed_over_[picked] = 0;
  return picked;
}

}  // namespace joist::internal
