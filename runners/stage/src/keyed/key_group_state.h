// The state of the key groups that one attempt owns.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include "joist/model/time.h"
#include "joist/stage/commit_record.h"
#include "keyed/keyed_step.h"
#include "keyed/state_overlay.h"
#include "keyed/store_key.h"

namespace joist::internal {

// An overlay with the three indexes by time, whose first entries are the key group's schedule.
// An entry at Timestamp::Max() would never matter, and is not stored.
class KeyGroupState : public StateOverlay {
 public:
  using IndexVisitor = std::function<bool(std::string_view owner, std::string_view value)>;

  using StateOverlay::StateOverlay;

  void AddToIndex(Table index, Timestamp time, std::string_view owner, std::string value = {});
  void RemoveFromIndex(Table index, Timestamp time, std::string_view owner);
  void MoveInIndex(Table index, Timestamp from, Timestamp to, std::string_view owner);

  // These visit in time order, until `visit` returns false. `visit` may not write.
  void VisitDueByWatermark(Timestamp watermark, const IndexVisitor& visit);
  void VisitDueByClock(Timestamp now, const IndexVisitor& visit);

  // A number above zero and above every one that is in use in this key group.
  uint64_t NextNumber();

  absl::StatusOr<KeyGroupDelta> Finish();

 private:
  void VisitIndex(Table index, Timestamp limit, const IndexVisitor& visit);
  Timestamp Earliest(Table index);

  std::optional<uint64_t> next_number_;  // Read on first use.
};

class KeyGroupStates {
 public:
  explicit KeyGroupStates(const KeyedContext& context);

  // In the order of the context's key groups.
  std::vector<KeyGroupState>& all() { return states_; }

  // Null if the key belongs to a key group that the attempt does not own.
  KeyGroupState* FindByKey(std::string_view key);

  // The first failure of any key group.
  absl::Status status() const;

  absl::StatusOr<std::vector<KeyGroupDelta>> Finish();

 private:
  int key_group_count_;
  std::vector<KeyGroupState> states_;
};

}  // namespace joist::internal
