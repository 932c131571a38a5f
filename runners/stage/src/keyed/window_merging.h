// Decides which window each new value of a key ends up in, and which stored windows join it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <absl/status/status.h>

#include "joist/model/time.h"
#include "joist/model/window.h"
#include "keyed/key_group_state.h"
#include "keyed/keyed_format.h"
#include "keyed/keyed_step.h"

namespace joist::internal {

// One value in one window. The views point into the bundle's input.
struct Arrival {
  std::string_view window;
  std::string_view value;
  Timestamp timestamp;
};

struct WindowUpdate {
  std::string window;
  std::vector<std::string> absorbed;  // The other open windows that become part of it.
  std::vector<Arrival> arrivals;
};

// What one bundle brings for one key.
struct KeyInput {
  KeyGroupState* state = nullptr;
  std::string_view key;
  std::vector<Arrival> arrivals;
  std::vector<WindowUpdate> updates;
};

// The stored sessions of `key` that are not closed and overlap `reach`, in order.
std::vector<IntervalWindow> FindOpenSessions(KeyGroupState& state, std::string_view key,
                                             const IntervalWindow& reach);

// Turns each key's arrivals into updates, as the stage's windows merge. Closed windows take no
// part. Calls the SDK at most once, and writes no state.
absl::Status MergeWindows(const KeyedContext& context, const KeyedFormat& format,
                          std::vector<KeyInput>& keys);

}  // namespace joist::internal
