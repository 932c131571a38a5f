// What a grouping stores for each window of each key.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "joist/model/bytes.h"
#include "joist/model/time.h"
#include "joist/stage/commit_record.h"
#include "keyed/key_group_state.h"
#include "keyed/trigger_machine.h"

namespace joist::internal {

// A window's values. They are stored under a number of their own, so that a window that grows by
// merging does not move them.
class ValueBuffer {
 public:
  ValueBuffer() = default;
  ValueBuffer(uint64_t number, int64_t count) : number_(number), count_(count) {}

  void Append(KeyGroupState& state, std::string values, int64_t count);

  // Takes over the values of `other`, by moving those of the smaller buffer.
  void Absorb(KeyGroupState& state, ValueBuffer other);

  // Writes the values one after another, with no count.
  void CopyTo(KeyGroupState& state, ByteWriter& out) const;

  void Clear(KeyGroupState& state);

  uint64_t number() const { return number_; }
  int64_t count() const { return count_; }

 private:
  uint64_t number_ = 0;  // Means nothing while the buffer is empty.
  int64_t count_ = 0;
};

struct WindowRecord {
  Timestamp hold() const { return std::min(element_hold, window_hold); }

  // The trigger has finished. The record stays until expiry, only to turn data away.
  bool is_closed = false;

  TriggerState trigger;
  ValueBuffer values;
  int64_t new_values = 0;             // How many arrived since the last firing.
  int64_t panes = 0;                  // How many were emitted,
  int64_t non_speculative_panes = 0;  // and how many of those were not early.

  // The next pane's timestamp, if that is the earliest or the latest of its elements'.
  Timestamp element_hold = Timestamp::Max();

  // The window's last instant or its expiry, while a pane may be owed.
  Timestamp window_hold = Timestamp::Max();

  KeyGroupSchedule schedule;  // The window's entries in the indexes.
};

std::optional<WindowRecord> LoadWindow(KeyGroupState& state, std::string_view address);

// Stores the record, and moves its index entries to `schedule`.
void SaveWindow(KeyGroupState& state, std::string_view address, const WindowRecord& record,
                const KeyGroupSchedule& schedule);

// Removes the record and its index entries, but not its values.
void EraseWindow(KeyGroupState& state, std::string_view address, const WindowRecord& record);

// Visits the encoded windows of `key` that are not closed, in byte order from `first` on, until
// `visit` returns false.
void VisitOpenWindows(KeyGroupState& state, std::string_view key, std::string_view first,
                      const std::function<bool(std::string_view window)>& visit);

}  // namespace joist::internal
