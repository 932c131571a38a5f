// A grouping whose panes come back as text, and the makings of its triggers.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "keyed/keyed_rig.h"

namespace joist::internal::keyed_test {

using Panes = std::vector<std::string>;

// "k [0,10) {1,2} @9 on_time 1/0 last": the key, window, sorted values, timestamp, timing, index
// and non-speculative index.
std::string DescribePane(std::string_view key, const IntervalWindow& window,
                         std::vector<int64_t> values, Timestamp time, const PaneInfo& pane);

// Plays an SDK whose windows merge where they overlap.
std::string MergeOverlappingInSdk(std::string_view request);

class GroupingRig : public KeyedRig {
 public:
  explicit GroupingRig(Windowing windowing);

  // The panes committed since the last call, sorted.
  Panes TakePanes();

  int chunks() const { return chunks_; }

 private:
  void Attempt(KeyedStep& step) override;
  void OnCommitted() override;

  Panes attempted_;
  Panes committed_;
  int chunks_ = 0;
};

inline Trigger Nested(Trigger::Kind kind, std::vector<Trigger> children = {}) {
  return {.kind = kind, .children = std::move(children)};
}
inline Trigger Never() { return Nested(Trigger::Kind::kNever); }
inline Trigger Repeat(Trigger child) { return Nested(Trigger::Kind::kRepeat, {std::move(child)}); }
inline Trigger Count(int64_t count) {
  return {.kind = Trigger::Kind::kElementCount, .element_count = count};
}
inline Trigger Delay(int64_t millis) {
  return {.kind = Trigger::Kind::kAfterProcessingTime, .time_steps = {{.delay = Duration(millis)}}};
}
inline Trigger EndOfWindow(Trigger early = Never()) {
  return Nested(Trigger::Kind::kAfterEndOfWindow, {std::move(early), Never()});
}
inline Trigger EndOfWindow(Trigger early, Trigger late) {
  return {.kind = Trigger::Kind::kAfterEndOfWindow,
          .children = {std::move(early), std::move(late)},
          .has_late_firings = true};
}

}  // namespace joist::internal::keyed_test
