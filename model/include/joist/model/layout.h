// Finds the parts of encoded values by skipping over bytes. Malformed input fails the reader.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

#include "joist/model/bytes.h"
#include "joist/model/coder_spec.h"
#include "joist/model/time.h"
#include "joist/model/window.h"
#include "joist/model/wire.h"

namespace joist::internal {

// Where a value of one coder ends, in the nested context.
class ValueLayout {
 public:
  // Fails for a coder that is neither standard nor inside a length prefix. Rows need the prefix.
  static absl::StatusOr<ValueLayout> For(const CoderSpec& coder);

  // Moves past one value and returns its bytes.
  std::string_view Read(ByteReader& in) const {
    const char* const start = in.position();
    if (shape_ == Shape::kPrefixed) {
      in.GetBytes();
    } else if (shape_ == Shape::kVarint) {
      in.GetVarint();
    } else {
      Skip(steps_, in);
    }
    return in.Since(start);
  }

 private:
  class Compiler;

  // A coder flattens to a list of steps. The last three kinds govern a body: the `size` steps
  // that follow them.
  struct Step {
    enum class Kind : uint8_t {
      kFixed,  // `size` bytes.
      kVarint,
      kPrefixed,
      kPane,
      kIterable,
      kIfTrue,
      kIfFalse,
    };

    Kind kind;
    size_t size = 0;
  };

  // The commonest lists of steps, which Read() handles inline.
  enum class Shape : uint8_t { kPrefixed, kVarint, kOther };

  static void Skip(std::span<const Step> steps, ByteReader& in);
  static void SkipIterable(std::span<const Step> element, ByteReader& in);

  Shape shape_ = Shape::kOther;
  std::vector<Step> steps_;
};

struct WindowView {
  std::string_view bytes;  // Empty for the global window.
  Timestamp max_timestamp;
};

// Reads global, interval and custom_window windows.
class WindowLayout {
 public:
  static absl::StatusOr<WindowLayout> For(const CoderSpec& coder);

  WindowView Read(ByteReader& in) const {
    const char* const start = in.position();
    if (is_global()) return {in.Since(start), Timestamp::EndOfGlobalWindow()};

    const Timestamp time = GetTimestamp(in);
    rest_.Read(in);
    return {in.Since(start), is_interval() ? time - Duration(1) : time};
  }

  // Replaces `windows` with the iterable of windows at `in`.
  void ReadAll(ByteReader& in, std::vector<WindowView>& windows) const {
    ByteReader after_count = in;
    if (after_count.GetBigEndian<uint32_t>() == 1 && windows.size() == 1) [[likely]] {
      in = after_count;
      windows.front() = Read(in);
    } else {
      ReadAnyNumber(in, windows);
    }
  }

  bool is_global() const { return kind_ == Kind::kGlobal; }
  bool is_interval() const { return kind_ == Kind::kInterval; }

 private:
  enum class Kind : uint8_t { kGlobal, kInterval, kCustom };

  void ReadAnyNumber(ByteReader& in, std::vector<WindowView>& windows) const;

  Kind kind_ = Kind::kGlobal;
  ValueLayout rest_;  // What follows the timestamp with which the other two kinds start.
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
  void Read(ByteReader& in, WindowedValueView& view) const {
    const char* const start = in.position();
    ReadHeader(in, view);
    ReadElement(in, view);
    view.bytes = in.Since(start);
  }

  // The two halves of Read(). Each leaves the rest of `view` as it is.
  void ReadHeader(ByteReader& in, WindowedValueView& view) const {
    view.timestamp = GetTimestamp(in);
    window_.ReadAll(in, view.windows);
    view.pane = GetPane(in);
  }
  void ReadElement(ByteReader& in, WindowedValueView& view) const {
    if (is_key_value_) {
      const char* const element = in.position();
      view.key = key_.Read(in);
      view.value = value_.Read(in);
      view.element = in.Since(element);
    } else {
      view.key = view.value = {};
      view.element = value_.Read(in);
    }
  }

  bool is_key_value() const { return is_key_value_; }
  const WindowLayout& window() const { return window_; }

 private:
  WindowLayout window_;
  bool is_key_value_ = false;
  ValueLayout key_;
  ValueLayout value_;  // The whole element, unless it is a kv.
};

// Writes what precedes the element in a windowed value that is in one window.
void PutWindowedHeader(ByteWriter& out, Timestamp time, std::string_view window,
                       const PaneInfo& pane);

// One record of the timer coder. The key and the windows stay encoded.
struct TimerView {
  std::string_view key;
  std::string_view tag;  // Without its length.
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

 private:
  ValueLayout key_;
  WindowLayout window_;
};

void PutTimer(ByteWriter& out, const TimerView& timer);

}  // namespace joist::internal
