#include "keyed/window_merging.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <utility>

#include "bundle/merge_question.h"
#include "bundle/sdk_questions.h"
#include "joist/model/format.h"
#include "joist/model/layout.h"
#include "joist/model/status.h"
#include "joist/model/window_bytes.h"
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
    const IntervalWindow window = DecodeWindow(arrival.window);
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
    WindowUpdate update = {.window = EncodeWindow(merged)};
    for (auto span = first; span != next; ++span) {
      if (span->arrival != nullptr) {
        update.arrivals.push_back(*span->arrival);
      } else if (span->window != merged) {
        update.absorbed.push_back(EncodeWindow(span->window));
      }
    }
    if (!update.arrivals.empty()) input.updates.push_back(std::move(update));
  }
}

// The windows of one key that the SDK may merge.
class MergeCandidates {
 public:
  explicit MergeCandidates(const KeyInput& input) {
    for (const Arrival& arrival : input.arrivals) question_.Add(arrival.window);
    VisitOpenWindows(*input.state, input.key, {}, [&](std::string_view window) {
      question_.Add(stored_.emplace_back(window));
      return true;
    });
  }

  MergeQuestion& question() { return question_; }

  // Requires the question's answer.
  void AddUpdatesTo(KeyInput& input) const {
    std::map<std::string_view, WindowUpdate> updates;
    for (const std::string& window : stored_) {
      const std::string& merged = question_.MergedInto(window);
      if (merged != window) updates[merged].absorbed.push_back(window);
    }
    for (const Arrival& arrival : input.arrivals) {
      updates[question_.MergedInto(arrival.window)].arrivals.push_back(arrival);
    }
    for (auto& [window, update] : updates) {
      update.window = window;
      input.updates.push_back(std::move(update));
    }
  }

 private:
  MergeQuestion question_;
  std::vector<std::string> stored_;
};

absl::Status MergeBySdk(const KeyedContext& context, const SdkProgram& program,
                        const WindowLayout& layout, std::vector<KeyInput>& keys) {
  std::vector<MergeCandidates> windows;
  SdkQuestions questions;
  for (const KeyInput& input : keys) windows.emplace_back(input).question().Write(questions.Next());
  const std::string what = Format("The window function of '{}'", context.stage.name);
  JOIST_RETURN_IF_ERROR(std::move(questions).Ask(
      context.sdk, program, what,
      [&](size_t key, ByteReader& in) { windows[key].question().ReadAnswer(in, layout); }));
  for (size_t key = 0; key < keys.size(); ++key) windows[key].AddUpdatesTo(keys[key]);
  return absl::OkStatus();
}

}  // namespace

std::vector<IntervalWindow> FindOpenSessions(KeyGroupState& state, std::string_view key,
                                             const IntervalWindow& reach) {
  std::vector<IntervalWindow> sessions;
  // An encoded interval starts with its end, and open sessions do not overlap each other.
  const std::string first = StoreKey().Time(reach.start + Duration(1)).Build();
  VisitOpenWindows(state, key, first, [&](std::string_view bytes) {
    const IntervalWindow window = DecodeWindow(bytes);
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
