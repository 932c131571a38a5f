// Finds the parts of encoded values by skipping over bytes. Malformed input fails the reader.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "joist/model/bytes.h"
#include "joist/model/coder_spec.h"
#include "joist/model/time.h"
#include "joist/model/window.h"

namespace joist::internal {

// Where a value of one coder ends, in the nested context.
class ValueLayout {
 public:
  // Fails for a coder that is neither standard nor inside a length prefix.
  static absl::StatusOr<ValueLayout> For(const CoderSpec& coder);

  // Moves past one value and returns its bytes.
  std::string_view Read(ByteReader& in) const;
};

struct WindowView {
  std::string_view bytes;  // Empty for the global window.
  Timestamp max_timestamp;
};

// Reads global, interval and custom_window windows.
class WindowLayout {
 public:
  static absl::StatusOr<WindowLayout> For(const CoderSpec& coder);

  WindowView Read(ByteReader& in) const;

  bool is_global() const;
  bool is_interval() const;
};

struct WindowedValueView {
  std::string_view bytes;  // The whole windowed value.
  Timestamp timestamp;
  std::vector<WindowView> windows;
  PaneInfo pane;
  std::string_view element;
  std::string_view key;  // These two are set if the element's coder is kv.
  std::string_view value;
};

class WindowedValueLayout {
 public:
  static absl::StatusOr<WindowedValueLayout> For(const ValueCoders& coders);

  // Reads one windowed value. Reusing `view` avoids allocation.
  void Read(ByteReader& in, WindowedValueView& view) const;

  bool is_key_value() const;
  const WindowLayout& window() const;
};

// Writes what precedes the element in a windowed value that is in one window.
void PutWindowedHeader(ByteWriter& out, Timestamp time, std::string_view window,
                       const PaneInfo& pane);

// One record of the timer coder. The key and the windows stay encoded.
struct TimerView {
  std::string_view key;
  std::string_view tag;
  std::vector<WindowView> windows;
  bool clear = false;
  Timestamp fire_time;  // These three mean nothing if `clear` is set.
  Timestamp hold_time;
  PaneInfo pane;
};

class TimerLayout {
 public:
  static absl::StatusOr<TimerLayout> For(const CoderSpec& key, const CoderSpec& window);

  void Read(ByteReader& in, TimerView& view) const;
};

void PutTimer(ByteWriter& out, const TimerView& timer);

}  // namespace joist::internal
