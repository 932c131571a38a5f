// A model of triggered grouping that keeps every element, and shares no code with the real one.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "catch.h"
#include "keyed/grouping_rig.h"

namespace joist::internal::keyed_test {

// A trigger that remembers when each element it has heard of arrived.
struct NaiveTrigger {
  explicit NaiveTrigger(const Trigger& trigger) : spec(&trigger) {
    for (const Trigger& child : trigger.children) parts.emplace_back(child);
  }

  bool is_sequence() const {
    return spec->kind == Trigger::Kind::kAfterEach ||
           spec->kind == Trigger::Kind::kAfterEndOfWindow;
  }

  size_t Turn() const {
    if (spec->kind == Trigger::Kind::kAfterEndOfWindow) return fired ? 1 : 0;
    size_t turn = 0;
    while (turn < parts.size() && parts[turn].IsDone()) ++turn;
    return turn;
  }

  bool IsDone() const {
    const auto done = std::count_if(parts.begin(), parts.end(), std::mem_fn(&NaiveTrigger::IsDone));
    switch (spec->kind) {
      case Trigger::Kind::kAfterAll:
      case Trigger::Kind::kAfterEach:
        return done == std::ssize(parts);
      case Trigger::Kind::kAfterAny:
      case Trigger::Kind::kOrFinally:
        return done > 0;
      case Trigger::Kind::kAfterEndOfWindow:
        return fired && !spec->has_late_firings;
      default:
        return fired;
    }
  }

  void Hear(Timestamp now, bool merges) {
    arrivals.push_back(now);
    for (size_t i = 0; i < parts.size(); ++i) {
      if (merges || !is_sequence() || i == Turn()) parts[i].Hear(now, merges);
    }
  }

  std::optional<Timestamp> Deadline() const {
    if (spec->kind != Trigger::Kind::kAfterProcessingTime || fired || arrivals.empty())
      return std::nullopt;
    return *std::min_element(arrivals.begin(), arrivals.end()) + spec->time_steps[0].delay;
  }

  bool HasDeadlineIn(Timestamp after, Timestamp until) const {
    const Timestamp deadline = Deadline().value_or(Timestamp::Max());
    bool found = after < deadline && deadline <= until;
    for (const NaiveTrigger& part : parts) found = found || part.HasDeadlineIn(after, until);
    return found;
  }

  bool IsReady(bool ended, Timestamp now) const {
    if (IsDone()) return false;
    if (spec->kind == Trigger::Kind::kAfterEndOfWindow && ended && !fired) return true;
    if (is_sequence()) return parts[Turn()].IsReady(ended, now);
    size_t ready = 0;
    size_t done = 0;
    for (const NaiveTrigger& part : parts) {
      ready += part.IsReady(ended, now) ? 1 : 0;
      done += part.IsDone() ? 1 : 0;
    }
    switch (spec->kind) {
      case Trigger::Kind::kAlways:
        return true;
      case Trigger::Kind::kDefault:
        return ended;
      case Trigger::Kind::kElementCount:
        return std::ssize(arrivals) >= spec->element_count;
      case Trigger::Kind::kAfterProcessingTime:
        return Deadline().value_or(Timestamp::Max()) <= now;
      case Trigger::Kind::kAfterAll:
        return ready + done == parts.size();
      default:
        return ready > 0;
    }
  }

  void Fire(bool ended, Timestamp now) {
    if (spec->kind == Trigger::Kind::kElementCount ||
        spec->kind == Trigger::Kind::kAfterProcessingTime ||
        (spec->kind == Trigger::Kind::kAfterEndOfWindow && ended && !fired)) {
      Forget();
      fired = true;
      return;
    }
    const size_t turn = Turn();
    for (size_t i = 0; i < parts.size(); ++i) {
      if (is_sequence() && i > turn) parts[i].Forget();
      if (is_sequence() ? i == turn : parts[i].IsReady(ended, now)) parts[i].Fire(ended, now);
      const bool repeats =
          spec->kind == Trigger::Kind::kRepeat || spec->kind == Trigger::Kind::kAfterEndOfWindow;
      if (repeats && parts[i].IsDone()) parts[i].Forget();
    }
  }

  void Forget() { *this = NaiveTrigger(*spec); }

  static NaiveTrigger Merge(const std::vector<const NaiveTrigger*>& sources, bool ended) {
    NaiveTrigger merged(*sources[0]->spec);
    const Trigger::Kind kind = merged.spec->kind;
    size_t fired = 0;
    for (const NaiveTrigger* source : sources) {
      for (const Timestamp arrival : source->arrivals) merged.arrivals.push_back(arrival);
      fired += source->fired ? 1 : 0;
    }
    merged.fired =
        kind == Trigger::Kind::kAfterEndOfWindow ? ended && fired == sources.size() : fired > 0;
    for (size_t i = 0; i < merged.parts.size(); ++i) {
      if (merged.is_sequence() && i != merged.Turn()) continue;
      std::vector<const NaiveTrigger*> parts = sources;
      for (const NaiveTrigger*& part : parts) part = &part->parts[i];
      merged.parts[i] = Merge(parts, ended);
      const bool repeats =
          kind == Trigger::Kind::kRepeat || kind == Trigger::Kind::kAfterEndOfWindow;
      if (repeats && merged.parts[i].IsDone()) merged.parts[i].Forget();
    }
    return merged;
  }

  const Trigger* spec;
  std::vector<NaiveTrigger> parts;
  std::vector<Timestamp> arrivals;
  bool fired = false;
};

struct NaiveWindow {
  std::string key;
  IntervalWindow span;
  std::optional<NaiveTrigger> trigger;  // Made once the window is known to stay.
  std::vector<Element> incoming;
  std::vector<int64_t> values;
  std::vector<Timestamp> punctual_times;  // Of the unfired elements that may time the pane.
  int64_t unfired = 0;
  std::vector<PaneInfo::Timing> timings;
  bool is_closed = false;
};

class NaiveGrouping {
 public:
  explicit NaiveGrouping(const Windowing& windowing) : windowing_(windowing) {}

  void RunBundle(const std::vector<Element>& input, Timestamp watermark, Timestamp output_watermark,
                 Timestamp now) {
    const Timestamp old_watermark = std::exchange(watermark_, watermark);
    const Timestamp then = std::exchange(now_, now);
    output_watermark_ = output_watermark;
    for (NaiveWindow& window : windows_) {
      if (window.is_closed) continue;
      const bool just_ended = HasEnded(window) && window.span.end > old_watermark;
      if (HasExpired(window.span)) {
        Fire(window, true);
      } else if (just_ended || window.trigger->HasDeadlineIn(then, now)) {
        FireIfReady(window);
      }
    }
    std::erase_if(windows_, [&](const NaiveWindow& window) { return HasExpired(window.span); });
    for (const Element& element : input) {
      for (const IntervalWindow& span : element.windows) {
        dropped += HasExpired(span) ? 1 : 0;
        if (!HasExpired(span)) windows_.push_back({element.key, span, std::nullopt, {element}});
      }
    }
    MergeAll();
    for (NaiveWindow& window : windows_) Receive(window);
  }

  Panes panes;
  int64_t dropped = 0;

 private:
  bool merges() const { return windowing_.merging != Windowing::Merging::kNone; }
  bool HasEnded(const NaiveWindow& window) const { return window.span.end <= watermark_; }
  bool HasExpired(const IntervalWindow& span) const {
    return span.end + windowing_.allowed_lateness <= watermark_;
  }

  // Grows each open window to cover all that it meets, then joins those that have become equal.
  void MergeAll() {
    std::vector<IntervalWindow> spans;
    for (const NaiveWindow& window : windows_) spans.push_back(GrownSpan(window));
    std::map<std::pair<std::string, IntervalWindow>, std::vector<const NaiveWindow*>> groups;
    for (size_t i = 0; i < spans.size(); ++i) {
      groups[{windows_[i].key, spans[i]}].push_back(&windows_[i]);
    }
    std::vector<NaiveWindow> joined;
    for (const auto& [id, parts] : groups) joined.push_back(Join({id.first, id.second}, parts));
    windows_ = std::move(joined);
  }

  IntervalWindow GrownSpan(const NaiveWindow& window) const {
    IntervalWindow span = window.span;
    if (!merges() || window.is_closed) return span;
    for (IntervalWindow before; std::exchange(before, span) != span;) {
      for (const NaiveWindow& other : windows_) {
        if (other.is_closed || other.key != window.key || !other.span.Overlaps(span)) continue;
        span = {std::min(span.start, other.span.start), std::max(span.end, other.span.end)};
      }
    }
    return span;
  }

  NaiveWindow Join(NaiveWindow whole, const std::vector<const NaiveWindow*>& parts) const {
    const auto append = [](auto& to, const auto& from) {
      to.insert(to.end(), from.begin(), from.end());
    };
    std::vector<const NaiveTrigger*> triggers;
    bool absorbs = false;
    for (const NaiveWindow* part : parts) {
      append(whole.incoming, part->incoming);
      append(whole.values, part->values);
      append(whole.punctual_times, part->punctual_times);
      whole.unfired += part->unfired;
      whole.is_closed = whole.is_closed || part->is_closed;
      if (!part->trigger) continue;
      triggers.push_back(&*part->trigger);
      absorbs = absorbs || part->span != whole.span;
      if (part->span == whole.span) whole.timings = part->timings;
    }
    if (absorbs) {
      whole.trigger = NaiveTrigger::Merge(triggers, HasEnded(whole));
    } else {
      whole.trigger = triggers.empty() ? NaiveTrigger(windowing_.trigger) : *triggers[0];
    }
    return whole;
  }

  void Receive(NaiveWindow& window) {
    const std::vector<Element> incoming = std::exchange(window.incoming, {});
    window.unfired += std::ssize(incoming);
    if (window.is_closed) dropped += std::exchange(window.unfired, 0);
    if (window.is_closed || incoming.empty()) return;
    for (const Element& element : incoming) {
      window.values.push_back(element.value);
      window.trigger->Hear(now_, merges());
      if (!HasEnded(window) && element.time >= output_watermark_) {
        window.punctual_times.push_back(element.time);
      }
    }
    FireIfReady(window);
  }

  void FireIfReady(NaiveWindow& window) {
    if (!window.trigger->IsReady(HasEnded(window), now_)) return;
    window.trigger->Fire(HasEnded(window), now_);
    Fire(window, window.trigger->IsDone());
  }

  void Fire(NaiveWindow& window, bool is_last) {
    using Timing = PaneInfo::Timing;
    const int64_t index = std::ssize(window.timings);
    const int64_t certain =
        index - std::count(window.timings.begin(), window.timings.end(), Timing::kEarly);
    Timing timing = HasEnded(window) ? Timing::kOnTime : Timing::kEarly;
    if (certain > 0 || window.span.end <= output_watermark_) timing = Timing::kLate;

    std::vector<Timestamp> times = std::exchange(window.punctual_times, {});
    std::sort(times.begin(), times.end());
    Timestamp time = window.span.MaxTimestamp();
    if (!times.empty() && windowing_.output_time != Windowing::OutputTime::kEndOfWindow) {
      time = windowing_.output_time == Windowing::OutputTime::kEarliestInPane ? times.front()
                                                                              : times.back();
    }
    if (timing != Timing::kLate && time < output_watermark_) FAIL("the watermark passed a pane");

    if (std::exchange(window.unfired, 0) > 0 || (is_last && windowing_.emit_empty_final_pane) ||
        (timing == Timing::kOnTime && windowing_.emit_empty_on_time_pane)) {
      const PaneInfo pane = {index == 0, is_last, timing, index,
                             timing == Timing::kEarly ? -1 : certain};
      panes.push_back(DescribePane(window.key, window.span, window.values, time, pane));
      window.timings.push_back(timing);
    }
    if (windowing_.accumulation == Windowing::Accumulation::kDiscarding) window.values.clear();
    window.is_closed = is_last;
  }

  const Windowing& windowing_;
  std::vector<NaiveWindow> windows_;
  Timestamp watermark_ = Timestamp::Min();
  Timestamp output_watermark_;
  Timestamp now_;
};

}  // namespace joist::internal::keyed_test
