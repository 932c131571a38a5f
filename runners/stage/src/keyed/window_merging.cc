#include "keyed/window_merging.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "joist/model/format.h"
#include "joist/model/layout.h"
#include "joist/model/status.h"
#include "joist/model/wire.h"
#include "keyed/store_key.h"
#include "keyed/window_record.h"

namespace joist::internal {
namespace {

void KeepApart(KeyInput& input) {
  std::stable_sort(input.arrivals.begin(), input.arrivals.end(),
                   [](const Arrival& a, const Arrival& b) { return a.window < b.window; });
  for (const Arrival& arrival : input.arrivals) {
    if (input.updates.empty() || input.updates.back().window != arrival.window) {
      input.updates.push_back({.window = std::string(arrival.window)});
    }
    input.updates.back().arrivals.push_back(arrival);
  }
}

// An arrival's window, or else a stored one.
struct Span {
  IntervalWindow window;
  const Arrival* arrival = nullptr;
};

// The arrivals' windows and the open windows among them, by start.
std::vector<Span> SortedSpans(const KeyInput& input) {
  std::vector<Span> spans;
  IntervalWindow reach = {.start = Timestamp::Max(), .end = Timestamp::Min()};
  for (const Arrival& arrival : input.arrivals) {
    const IntervalWindow window = DecodeInterval(arrival.window);
    reach = {std::min(reach.start, window.start), std::max(reach.end, window.end)};
    spans.push_back({window, &arrival});
  }
  for (const IntervalWindow& window : FindOpenSessions(*input.state, input.key, reach)) {
    spans.push_back({window});
  }
  std::stable_sort(spans.begin(), spans.end(),
                   [](const Span& a, const Span& b) { return a.window < b.window; });
  return spans;
}

void MergeOverlapping(KeyInput& input) {
  const std::vector<Span> spans = SortedSpans(input);
  for (auto next = spans.begin(); next != spans.end();) {
    const auto first = next;
    IntervalWindow merged = first->window;
    for (++next; next != spans.end() && merged.Overlaps(next->window); ++next) {
      merged.end = std::max(merged.end, next->window.end);
    }
    WindowUpdate update = {.window = EncodeInterval(merged)};
    for (auto span = first; span != next; ++span) {
      if (span->arrival != nullptr) {
        update.arrivals.push_back(*span->arrival);
      } else if (span->window != merged) {
        update.absorbed.push_back(EncodeInterval(span->window));
      }
    }
    if (!update.arrivals.empty()) input.updates.push_back(std::move(update));
  }
}

// One key's question to the SDK, and its answer.
class MergeQuestion {
 public:
  explicit MergeQuestion(const KeyInput& input) {
    for (const Arrival& arrival : input.arrivals) windows_.try_emplace(std::string(arrival.window));
    VisitOpenWindows(*input.state, input.key, {}, [&](std::string_view window) {
      windows_[std::string(window)].is_stored = true;
      return true;
    });
  }

  void Write(ByteWriter& out) const {
    out.PutBigEndian(static_cast<uint32_t>(windows_.size()));
    for (const auto& [window, fate] : windows_) out.PutRaw(window);
  }

  // Fails `in` if the answer is the second one, or consumes a window that was not on offer.
  void ReadAnswer(ByteReader& in, const WindowLayout& layout) {
    if (std::exchange(is_answered_, true)) in.Fail();
    ReadIterable(in, [&] { layout.Read(in); });
    ReadIterable(in, [&] {
      const std::string_view merged = layout.Read(in).bytes;
      ReadIterable(in, [&] {
        const auto consumed = windows_.find(layout.Read(in).bytes);
        if (consumed == windows_.end() || consumed->second.merged_into) return in.Fail();
        consumed->second.merged_into = merged;
      });
    });
  }

  void Apply(KeyInput& input) const {
    std::map<std::string_view, WindowUpdate> updates;
    for (const auto& [window, fate] : windows_) {
      if (fate.is_stored && fate.merged_into && *fate.merged_into != window) {
        updates[*fate.merged_into].absorbed.push_back(window);
      }
    }
    for (const Arrival& arrival : input.arrivals) {
      const Fate& fate = windows_.find(arrival.window)->second;
      updates[fate.merged_into.value_or(arrival.window)].arrivals.push_back(arrival);
    }
    for (auto& [window, update] : updates) {
      update.window = window;
      input.updates.push_back(std::move(update));
    }
  }

  bool is_answered() const { return is_answered_; }

 private:
  struct Fate {
    bool is_stored = false;
    std::optional<std::string_view> merged_into;  // Points into the answer.
  };

  std::map<std::string, Fate, std::less<>> windows_;
  bool is_answered_ = false;
};

// Reads what precedes an answer: a header in the global window, and the question's index.
uint64_t ReadNonce(ByteReader& in) {
  GetTimestamp(in);
  int windows = 0;
  ReadIterable(in, [&] {
    if (++windows > 1) in.Fail();
  });
  GetPane(in);
  ByteReader nonce(in.GetBytes());
  const auto index = nonce.GetBigEndian<uint64_t>();
  if (!nonce.ok()) in.Fail();
  return index;
}

absl::Status MergeBySdk(const KeyedContext& context, const SdkProgram& program,
                        const WindowLayout& layout, std::vector<KeyInput>& keys) {
  std::vector<MergeQuestion> questions;
  ByteWriter request;
  for (const KeyInput& input : keys) {
    PutWindowedHeader(request, Timestamp::Min(), {}, {});
    request.PutBytes(StoreKey().Number(questions.size()).Build());
    questions.emplace_back(input).Write(request);
  }
  JOIST_ASSIGN_OR_RETURN(const std::string reply, context.sdk.Call(program, request.Release()));

  ByteReader in(reply);
  while (!in.done()) {
    const uint64_t index = ReadNonce(in);
    if (index >= questions.size()) in.Fail();
    if (in.ok()) questions[index].ReadAnswer(in, layout);
  }
  if (!in.ok() ||
      !std::all_of(questions.begin(), questions.end(), std::mem_fn(&MergeQuestion::is_answered))) {
    return absl::InvalidArgumentError(
        Format("The window function of '{}' gave a malformed merge. It must merge only the windows "
               "that it is given, each at most once, and its window coder must be deterministic.",
               context.stage.name));
  }
  for (size_t i = 0; i < keys.size(); ++i) questions[i].Apply(keys[i]);
  return absl::OkStatus();
}

}  // namespace

IntervalWindow DecodeInterval(std::string_view bytes) {
  ByteReader in(bytes);
  return GetIntervalWindow(in);
}

std::string EncodeInterval(const IntervalWindow& window) {
  ByteWriter out;
  PutIntervalWindow(out, window);
  return out.Release();
}

std::vector<IntervalWindow> FindOpenSessions(KeyGroupState& state, std::string_view key,
                                             const IntervalWindow& reach) {
  std::vector<IntervalWindow> sessions;
  // An encoded interval starts with its end, and open sessions do not overlap each other.
  const std::string first = StoreKey().Time(reach.start + Duration(1)).Build();
  VisitOpenWindows(state, key, first, [&](std::string_view bytes) {
    const IntervalWindow window = DecodeInterval(bytes);
    if (window.start >= reach.end) return false;
    sessions.push_back(window);
    return true;
  });
  return sessions;
}

absl::Status MergeWindows(const KeyedContext& context, const KeyedFormat& format,
                          std::vector<KeyInput>& keys) {
  const Stage& stage = context.stage;
  const Windowing::Merging merging = stage.windowing.merging;
  // The global window has nothing to merge with.
  if (merging == Windowing::Merging::kNone || format.window().is_global() || keys.empty()) {
    for (KeyInput& input : keys) KeepApart(input);
  } else if (merging == Windowing::Merging::kOverlapping && format.window().is_interval()) {
    for (KeyInput& input : keys) MergeOverlapping(input);
  } else if (stage.merge_windows) {
    return MergeBySdk(context, *stage.merge_windows, format.window(), keys);
  } else {
    return absl::InvalidArgumentError(
        Format("The windows of '{}' merge, but they are not intervals and no SDK merges them.",
               stage.name));
  }
  return absl::OkStatus();
}

}  // namespace joist::internal
