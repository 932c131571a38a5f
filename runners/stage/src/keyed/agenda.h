// All that a stateful stage has put off until some time: timers, input that is to be sorted by
// time, and the expiry of windows. Nothing is put off beyond its window's expiry.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "joist/model/time.h"
#include "joist/model/window.h"
#include "joist/plan/plan.h"
#include "keyed/key_group_state.h"
#include "keyed/keyed_format.h"

namespace joist::internal {

// With its key and window, a timer's identity.
struct TimerName {
  size_t family = 0;
  std::string tag;
};

struct TimerSetting {
  Timestamp fire_time;
  Timestamp hold_time;
  PaneInfo pane;

  // How many processing-time timers fired in the expired window on the way to setting this one.
  uint64_t overtime = 0;
};

struct AgendaItem {
  // Items that are due at the same instant come in this order.
  enum class Kind : uint8_t { kInput, kEventTimer, kProcessingTimer, kExpiry, kGlobalExpiry };

  Kind kind = Kind::kInput;
  KeyedWindow scope;
  Timestamp time;       // Of the input, or at which the timer was set to fire, or of expiry.
  TimerName timer;      // For a timer.
  uint64_t number = 0;  // These two are for input.
  std::string windowed_value;
};

class Agenda {
 public:
  // The stage and the format must outlive the agenda.
  Agenda(const Stage& stage, const KeyedFormat& format);

  // Replaces any timer of that name.
  void SetTimer(KeyGroupState& state, const KeyedWindow& scope, const TimerName& name,
                const TimerSetting& setting) const;

  // Returns the timer that was set, if any.
  std::optional<TimerSetting> RemoveTimer(KeyGroupState& state, const KeyedWindow& scope,
                                          const TimerName& name) const;

  // Input at `time` is due once the watermark is above this: nothing earlier is accepted any more.
  Timestamp ReleaseTime(const KeyedWindow& scope, Timestamp time) const;

  void AddInput(KeyGroupState& state, const KeyedWindow& scope, Timestamp time,
                std::string_view windowed_value) const;
  void RemoveInput(KeyGroupState& state, const AgendaItem& input) const;

  // Adding a window again changes nothing.
  void AddExpiry(KeyGroupState& state, const KeyedWindow& scope) const;
  void RemoveExpiry(KeyGroupState& state, const KeyedWindow& scope) const;

  // Stands for the expiry of the global window of all the key group's keys, which then leave
  // nothing behind once their state is cleared. It is due only after all other items, and has no
  // scope.
  static void AddGlobalExpiry(KeyGroupState& state);
  static void RemoveGlobalExpiry(KeyGroupState& state);

  // About `limit` due items that may share a bundle, in time order. A worker may fire whatever it
  // is sent, so a window gets one timer, or else its expiry, or else a run of input.
  std::vector<AgendaItem> FindDue(KeyGroupState& state, Timestamp watermark, Timestamp now,
                                  size_t limit) const;

  // The family whose timers tell the DoFn that a window expires.
  std::optional<size_t> expiration_family() const { return expiration_family_; }

 private:
  // Adds or removes a timer's index entries.
  void IndexTimer(KeyGroupState& state, const KeyedWindow& scope, const TimerName& name,
                  const TimerSetting& setting, bool is_set) const;

  std::optional<AgendaItem> ParseOwner(std::string_view owner) const;

  const Stage& stage_;
  const KeyedFormat& format_;
  std::optional<size_t> expiration_family_;
};

}  // namespace joist::internal
