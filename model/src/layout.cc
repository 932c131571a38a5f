#include "joist/model/layout.h"

#include <utility>

#include "joist/model/format.h"
#include "joist/model/standard_coders.h"
#include "joist/model/status.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

constexpr size_t kTimestampBytes = 8;

// The global window takes no bytes, so only this bounds how often a value can claim to be in it.
constexpr int64_t kMaxGlobalWindows = 1'024;

// SDKs mark a timer that may not output by a hold that no other timer has: Go's is at the end of
// time, and Java's is 1 ms past it. Each has to read its own mark back, though a Timestamp stops at
// the end, so both are 1 ms earlier in memory than on the wire.
constexpr Timestamp kFirstMark = Timestamp::Max() - Duration(1);

Timestamp GetHoldTime(ByteReader& in, Timestamp fire_time) {
  const auto millis = static_cast<int64_t>(in.GetBigEndian<uint64_t>() ^ kSignBit);
  const bool is_mark = fire_time < kFirstMark && millis > kFirstMark.millis();
  return Timestamp::FromMillis(is_mark ? millis - 1 : millis);
}

void PutHoldTime(ByteWriter& out, const TimerView& timer) {
  const bool is_mark = timer.fire_time < kFirstMark && timer.hold_time >= kFirstMark;
  const int64_t millis = timer.hold_time.millis() + (is_mark ? 1 : 0);
  out.PutBigEndian(static_cast<uint64_t>(millis) ^ kSignBit);
}

}  // namespace

// Flattens a coder to steps.
class ValueLayout::Compiler {
 public:
  absl::Status Add(const CoderSpec& coder, int depth) {
    JOIST_RETURN_IF_ERROR(CheckCoderDepth(depth));
    JOIST_ASSIGN_OR_RETURN(const CoderKind kind, KindOfCoder(coder));
    return AddKind(kind, coder, depth + 1);
  }

  std::vector<Step> Finish() && { return std::move(steps_); }

 private:
  using enum Step::Kind;

  absl::Status AddKind(CoderKind kind, const CoderSpec& coder, int depth) {
    const std::vector<CoderSpec>& parts = coder.components;
    switch (kind) {
      case CoderKind::kBytes:
      case CoderKind::kString:
      case CoderKind::kLengthPrefix:
        return AddSteps({{kPrefixed}});
      case CoderKind::kBool:
        return AddSteps({{kIfTrue}});
      case CoderKind::kVarint:
        return AddSteps({{kVarint}});
      case CoderKind::kDouble:
        return AddSteps({{kFixed, sizeof(double)}});
      case CoderKind::kKv:
        JOIST_RETURN_IF_ERROR(Add(parts[0], depth));
        return Add(parts[1], depth);
      case CoderKind::kIterable:
      case CoderKind::kStateBackedIterable:
        return AddWithBody(kIterable, parts[0], depth);
      case CoderKind::kNullable:
        return AddWithBody(kIfTrue, parts[0], depth);
      case CoderKind::kShardedKey:
        steps_.push_back({kPrefixed});
        return Add(parts[0], depth);
      case CoderKind::kGlobalWindow:
        return absl::OkStatus();
      case CoderKind::kIntervalWindow:
        return AddSteps({{kFixed, kTimestampBytes}, {kVarint}});
      case CoderKind::kCustomWindow:
        steps_.push_back({kFixed, kTimestampBytes});
        return Add(parts[0], depth);
      case CoderKind::kWindowedValue:
      case CoderKind::kWindowedValueV2:
        return AddWindowedValue(parts[0], parts[1], depth);
      case CoderKind::kParamWindowedValue:
        return Add(parts[0], depth);
      case CoderKind::kTimer:
      case CoderKind::kTimerV2:
        return AddTimer(parts[0], parts[1], depth);
      case CoderKind::kRow:
      case CoderKind::kSchema:
        break;
    }
    return absl::InvalidArgumentError(
        Format("coder '{}' depends on a schema, so it needs a length prefix", coder.urn));
  }

  absl::Status AddSteps(std::initializer_list<Step> steps) {
    steps_.insert(steps_.end(), steps);
    return absl::OkStatus();
  }

  absl::Status AddWithBody(Step::Kind kind, const CoderSpec& body, int depth) {
    const size_t head = steps_.size();
    steps_.push_back({kind});
    JOIST_RETURN_IF_ERROR(Add(body, depth));
    steps_[head].size = steps_.size() - head - 1;
    return absl::OkStatus();
  }

  absl::Status AddWindowedValue(const CoderSpec& element, const CoderSpec& window, int depth) {
    steps_.push_back({kFixed, kTimestampBytes});
    JOIST_RETURN_IF_ERROR(AddWithBody(kIterable, window, depth));
    steps_.push_back({kPane});
    return Add(element, depth);
  }

  absl::Status AddTimer(const CoderSpec& key, const CoderSpec& window, int depth) {
    JOIST_RETURN_IF_ERROR(Add(key, depth));
    steps_.push_back({kPrefixed});
    JOIST_RETURN_IF_ERROR(AddWithBody(kIterable, window, depth));
    return AddSteps({{kIfFalse, 2}, {kFixed, 2 * kTimestampBytes}, {kPane}});
  }

  std::vector<Step> steps_;
};

absl::StatusOr<ValueLayout> ValueLayout::For(const CoderSpec& coder) {
  Compiler compiler;
  JOIST_RETURN_IF_ERROR(compiler.Add(coder, 1));

  ValueLayout layout;
  layout.steps_ = std::move(compiler).Finish();
  if (layout.steps_.size() == 1) {
    const Step::Kind kind = layout.steps_.front().kind;
    if (kind == Step::Kind::kPrefixed) layout.shape_ = Shape::kPrefixed;
    if (kind == Step::Kind::kVarint) layout.shape_ = Shape::kVarint;
  }
  return layout;
}

void ValueLayout::Skip(std::span<const Step> steps, ByteReader& in) {
  for (size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    switch (step.kind) {
      case Step::Kind::kFixed:
        in.GetRaw(step.size);
        break;
      case Step::Kind::kVarint:
        in.GetVarint();
        break;
      case Step::Kind::kPrefixed:
        in.GetBytes();
        break;
      case Step::Kind::kPane:
        GetPane(in);
        break;
      case Step::Kind::kIterable:
        SkipIterable(steps.subspan(i + 1, step.size), in);
        i += step.size;
        break;
      case Step::Kind::kIfTrue:
        if (!GetBool(in)) i += step.size;
        break;
      case Step::Kind::kIfFalse:
        if (GetBool(in)) i += step.size;
        break;
    }
  }
}

// Every step takes at least a byte, so the input bounds the work whatever the counts claim.
void ValueLayout::SkipIterable(std::span<const Step> element, ByteReader& in) {
  ReadIterableBlocks(in, [&](int64_t count) {
    if (element.empty()) return;
    for (; count > 0 && in.ok(); --count) Skip(element, in);
  });
}

absl::StatusOr<WindowLayout> WindowLayout::For(const CoderSpec& coder) {
  const absl::StatusOr<CoderKind> kind = KindOfCoder(coder);
  WindowLayout layout;
  if (kind.ok() && *kind == CoderKind::kGlobalWindow) return layout;
  if (kind.ok() && *kind == CoderKind::kIntervalWindow) {
    layout.kind_ = Kind::kInterval;
    JOIST_ASSIGN_OR_RETURN(layout.rest_, ValueLayout::For({.urn = urn::kVarintCoder}));
    return layout;
  }
  if (kind.ok() && *kind == CoderKind::kCustomWindow) {
    layout.kind_ = Kind::kCustom;
    JOIST_ASSIGN_OR_RETURN(layout.rest_, ValueLayout::For(coder.components[0]));
    return layout;
  }
  return absl::InvalidArgumentError(
      Format("'{}' with {} components is not a coder of global, interval or custom windows",
             coder.urn, coder.components.size()));
}

void WindowLayout::ReadAnyNumber(ByteReader& in, std::vector<WindowView>& windows) const {
  windows.clear();
  const auto read_window = [&] { windows.push_back(Read(in)); };
  if (!ReadIterable(in, read_window, kMaxGlobalWindows).empty()) in.Fail();
}

absl::StatusOr<WindowedValueLayout> WindowedValueLayout::For(const ValueCoders& coders) {
  WindowedValueLayout layout;
  JOIST_ASSIGN_OR_RETURN(layout.window_, WindowLayout::For(coders.window));
  JOIST_ASSIGN_OR_RETURN(const CoderKind kind, KindOfCoder(coders.element));
  layout.is_key_value_ = kind == CoderKind::kKv;
  if (layout.is_key_value_) {
    JOIST_ASSIGN_OR_RETURN(layout.key_, ValueLayout::For(coders.element.components[0]));
    JOIST_ASSIGN_OR_RETURN(layout.value_, ValueLayout::For(coders.element.components[1]));
  } else {
    JOIST_ASSIGN_OR_RETURN(layout.value_, ValueLayout::For(coders.element));
  }
  return layout;
}

void PutWindowedHeader(ByteWriter& out, Timestamp time, std::string_view window,
                       const PaneInfo& pane) {
  PutTimestamp(out, time);
  out.PutBigEndian(uint32_t{1});
  out.PutRaw(window);
  PutPane(out, pane);
}

absl::StatusOr<TimerLayout> TimerLayout::For(const CoderSpec& key, const CoderSpec& window) {
  TimerLayout layout;
  JOIST_ASSIGN_OR_RETURN(layout.key_, ValueLayout::For(key));
  JOIST_ASSIGN_OR_RETURN(layout.window_, WindowLayout::For(window));
  return layout;
}

void TimerLayout::Read(ByteReader& in, TimerView& view) const {
  view.key = key_.Read(in);
  view.tag = in.GetBytes();
  window_.ReadAll(in, view.windows);
  view.clear = GetBool(in);
  if (view.clear) return;
  view.fire_time = GetTimestamp(in);
  view.hold_time = GetHoldTime(in, view.fire_time);
  view.pane = GetPane(in);
}

void PutTimer(ByteWriter& out, const TimerView& timer) {
  out.PutRaw(timer.key);
  out.PutBytes(timer.tag);
  out.PutBigEndian(static_cast<uint32_t>(timer.windows.size()));
  for (const WindowView& window : timer.windows) out.PutRaw(window.bytes);
  out.PutByte(timer.clear ? 1 : 0);
  if (timer.clear) return;
  PutTimestamp(out, timer.fire_time);
  PutHoldTime(out, timer);
  PutPane(out, timer.pane);
}

}  // namespace joist::internal
