#include "keyed/key_group_state.h"

#include <algorithm>
#include <utility>

#include "joist/model/key_group.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

constexpr size_t kOwnerOffset = 1 + sizeof(uint64_t);  // After the letter and the time.

std::string IndexKey(Table index, Timestamp time, std::string_view owner = {}) {
  return StoreKey(index).Time(time).Raw(owner).Build();
}

std::string NextNumberKey() { return StoreKey(Table::kNextNumber).Build(); }

}  // namespace

void KeyGroupState::AddToIndex(Table index, Timestamp time, std::string_view owner,
                               std::string value) {
  if (time != Timestamp::Max()) Put(IndexKey(index, time, owner), std::move(value));
}

void KeyGroupState::RemoveFromIndex(Table index, Timestamp time, std::string_view owner) {
  if (time != Timestamp::Max()) Erase(IndexKey(index, time, owner));
}

void KeyGroupState::MoveInIndex(Table index, Timestamp from, Timestamp to, std::string_view owner) {
  if (from == to) return;
  RemoveFromIndex(index, from, owner);
  AddToIndex(index, to, owner);
}

void KeyGroupState::VisitDueByWatermark(Timestamp watermark, const IndexVisitor& visit) {
  VisitIndex(Table::kEventTime, watermark, visit);
}

void KeyGroupState::VisitDueByClock(Timestamp now, const IndexVisitor& visit) {
  VisitIndex(Table::kProcessingTime, now + Duration(1), visit);
}

void KeyGroupState::VisitIndex(Table index, Timestamp limit, const IndexVisitor& visit) {
  Scan(IndexKey(index, Timestamp::Min()), IndexKey(index, limit),
       [&](std::string_view key, std::string_view value) {
         return visit(key.substr(std::min(kOwnerOffset, key.size())), value);
       });
}

Timestamp KeyGroupState::Earliest(Table index) {
  Timestamp earliest = Timestamp::Max();
  Scan(IndexKey(index, Timestamp::Min()), IndexKey(index, Timestamp::Max()),
       [&](std::string_view key, std::string_view) {
         ByteReader in(key.substr(1));
         earliest = GetTimestamp(in);
         return false;
       });
  return earliest;
}

uint64_t KeyGroupState::NextNumber() {
  if (!next_number_) {
    next_number_ = 1;
    if (const std::optional<std::string> stored = Get(NextNumberKey())) {
      ByteReader in(*stored);
      next_number_ = in.GetBigEndian<uint64_t>();
      if (!in.ok()) FailAsDamaged();
    }
  }
  return (*next_number_)++;
}

absl::StatusOr<KeyGroupDelta> KeyGroupState::Finish() {
  const KeyGroupSchedule schedule = {.event_time = Earliest(Table::kEventTime),
                                     .processing_time = Earliest(Table::kProcessingTime),
                                     .hold = Earliest(Table::kHolds)};
  if (schedule.event_time == Timestamp::Max()) {
    // No window is left, so no number is in use.
    if (Get(NextNumberKey())) Erase(NextNumberKey());
  } else if (next_number_) {
    Put(NextNumberKey(), StoreKey().Number(*next_number_).Build());
  }
  JOIST_RETURN_IF_ERROR(status());
  return KeyGroupDelta{.key_group = key_group(), .writes = TakeWrites(), .schedule = schedule};
}

KeyGroupStates::KeyGroupStates(const KeyedContext& context)
    : key_group_count_(context.key_group_count) {
  states_.reserve(context.key_groups.size());
  for (const int key_group : context.key_groups) states_.emplace_back(context.store, key_group);
}

KeyGroupState* KeyGroupStates::FindByKey(std::string_view key) {
  const int key_group = KeyGroupOf(key, key_group_count_);
  const auto state = std::partition_point(
      states_.begin(), states_.end(),
      [&](const KeyGroupState& other) { return other.key_group() < key_group; });
  return state != states_.end() && state->key_group() == key_group ? &*state : nullptr;
}

absl::Status KeyGroupStates::status() const {
  for (const KeyGroupState& state : states_) JOIST_RETURN_IF_ERROR(state.status());
  return absl::OkStatus();
}

absl::StatusOr<std::vector<KeyGroupDelta>> KeyGroupStates::Finish() {
  std::vector<KeyGroupDelta> deltas;
  for (KeyGroupState& state : states_) {
    JOIST_ASSIGN_OR_RETURN(KeyGroupDelta delta, state.Finish());
    deltas.push_back(std::move(delta));
  }
  return deltas;
}

}  // namespace joist::internal
