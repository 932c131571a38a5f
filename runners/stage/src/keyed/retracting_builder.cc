#include "keyed/retracting_builder.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "joist/model/format.h"
#include "joist/model/layout.h"
#include "joist/model/window_bytes.h"
#include "keyed/panes.h"

namespace joist::internal {
namespace {

constexpr uint8_t kAdded = 0;  // A change's last byte.
constexpr uint8_t kRetracted = 1;

bool Covers(const IntervalWindow& whole, const IntervalWindow& part) {
  return whole.start <= part.start && part.end <= whole.end;
}

std::vector<IntervalWindow> JoinOverlapping(std::vector<IntervalWindow> spans) {
  std::sort(spans.begin(), spans.end());
  std::vector<IntervalWindow> sessions;
  for (const IntervalWindow& span : spans) {
    if (sessions.empty() || !sessions.back().Overlaps(span)) sessions.push_back(span);
    sessions.back().end = std::max(sessions.back().end, span.end);
  }
  return sessions;
}

// Visits the index of each of the ordered, disjoint `sessions` that overlaps `span`.
template <typename Visit>
void ForEachOverlap(const std::vector<IntervalWindow>& sessions, const IntervalWindow& span,
                    const Visit& visit) {
  auto session = std::partition_point(sessions.begin(), sessions.end(),
                                      [&](const auto& other) { return other.end <= span.start; });
  for (; session != sessions.end() && session->Overlaps(span); ++session) {
    visit(static_cast<size_t>(session - sessions.begin()));
  }
}

void PutPaneOfChanges(ByteWriter& out, const KeyedWindow& window, const PaneInfo& pane,
                      const std::vector<NetValues::Entry>& entries, uint8_t mark) {
  PutWindowedHeader(out, window.max_timestamp, window.window, pane);
  out.PutRaw(window.key);
  int64_t count = 0;
  for (const NetValues::Entry& entry : entries) count += entry.count;
  PutIterable(out, count, [&] {
    for (const NetValues::Entry& entry : entries) {
      for (int64_t copy = 0; copy < entry.count; ++copy) {
        out.PutRaw(entry.value);
        out.PutByte(mark);
      }
    }
  });
}

}  // namespace

RetractingBuilder::RetractingBuilder(const KeyedContext& context, const KeyedFormat& format,
                                     TriggerMachine trigger)
    : context_(context),
      format_(format),
      trigger_(std::move(trigger)),
      trigger_size_(trigger_.InitialState().size()),
      merges_(context.stage.windowing.merging != Windowing::Merging::kNone &&
              !format.window().is_global()) {}

void RetractingBuilder::Wake(KeyGroupState& state, std::string_view owner) {
  ByteReader in(owner);
  const KeyedWindow scope = format_.ReadAddress(in);
  if (!in.done()) {
    if (ValuesOf(state, scope.key).SettleDebts(scope)) return;
    return state.Fail(absl::InvalidArgumentError(
        Format("'{}' got a retraction that matches no value. The functions between it and the "
               "grouping before it must give the same output each time for the same input.",
               context_.stage.name)));
  }
  std::optional<Window> window = Load(state, scope);
  if (!window) return;
  const KeyGroupSchedule& due = window->record.schedule;
  if (due.event_time < context_.input_watermark || due.processing_time <= context_.now) {
    Advance(*window, /*is_at_input=*/false);
  }
}

absl::Status RetractingBuilder::Prepare(const std::vector<KeyInput>& keys) const {
  const auto is_valid = [&](const Arrival& arrival) {
    if (arrival.value.empty() || static_cast<uint8_t>(arrival.value.back()) > kRetracted) {
      return false;
    }
    if (!merges_) return true;
    if (!format_.window().is_interval()) return false;
    const IntervalWindow window = DecodeWindow(arrival.window);
    return window.start < window.end;
  };
  for (const KeyInput& input : keys) {
    if (std::all_of(input.arrivals.begin(), input.arrivals.end(), is_valid)) continue;
    return absl::InvalidArgumentError(
        Format("The input of '{}' must be changes, in sessions with a gap above zero or in windows "
               "that do not merge.",
               context_.stage.name));
  }
  return absl::OkStatus();
}

void RetractingBuilder::Update(const KeyInput& input) {
  const std::vector<Change> changes = NetOut(input);
  if (merges_) return UpdateSessions(input, changes);
  for (const Change& change : changes) {
    std::optional<Window> window = Load(*input.state, change.window);
    if (!window) window = Fresh(*input.state, change.window);
    Receive(*window, change.count);
  }
}

InputChunk RetractingBuilder::TakePanes() {
  return {.bytes = panes_.Release(), .count = std::exchange(pane_count_, 0)};
}

// Stores the arrivals. Those that cancel each other change nothing, and no trigger hears of them.
std::vector<RetractingBuilder::Change> RetractingBuilder::NetOut(const KeyInput& input) const {
  std::map<std::string_view, std::map<std::string_view, int64_t>> counts_by_window;
  for (const Arrival& arrival : input.arrivals) {
    const std::string_view value = arrival.value.substr(0, arrival.value.size() - 1);
    counts_by_window[arrival.window][value] += arrival.value.back() == kRetracted ? -1 : 1;
  }
  NetValues values = ValuesOf(*input.state, input.key);
  std::vector<Change> changes;
  for (const auto& [window, counts] : counts_by_window) {
    Change change = {ScopeOf(input.key, window)};
    for (const auto& [value, count] : counts) {
      change.count += values.Add(change.window, value, count);
    }
    if (change.count > 0) changes.push_back(std::move(change));
  }
  return changes;
}

void RetractingBuilder::UpdateSessions(const KeyInput& input, const std::vector<Change>& changes) {
  std::vector<Window> old = TakeSessions(input, changes);
  const std::vector<IntervalWindow> sessions = RedrawSessions(input, old, changes);

  std::vector<std::vector<Window*>> parts(sessions.size());
  for (Window& window : old) {
    const IntervalWindow span = DecodeWindow(window.window);
    bool is_covered = false;
    ForEachOverlap(sessions, span, [&](size_t i) {
      parts[i].push_back(&window);
      is_covered = Covers(sessions[i], span);
    });
    // No one session replaces it, and each that fires in its place must come after the retraction.
    if (!is_covered) Retract(window);
  }
  // Each session overlaps a change, so none of these stays zero.
  std::vector<int64_t> counts(sessions.size());
  for (const Change& change : changes) {
    ForEachOverlap(sessions, DecodeWindow(change.window.window),
                   [&](size_t i) { counts[i] += change.count; });
  }
  for (size_t i = 0; i < sessions.size(); ++i) {
    const KeyedWindow scope = ScopeOf(input.key, EncodeWindow(sessions[i]));
    Window session = Succeed(Fresh(*input.state, scope), parts[i]);
    Receive(session, counts[i]);
  }
}

// Removes from the store the sessions that the changes touch, and returns them in order.
std::vector<RetractingBuilder::Window> RetractingBuilder::TakeSessions(
    const KeyInput& input, const std::vector<Change>& changes) const {
  std::set<IntervalWindow> spans;
  for (const Change& change : changes) {
    const IntervalWindow reach = DecodeWindow(change.window.window);
    for (const IntervalWindow& span : FindOpenSessions(*input.state, input.key, reach)) {
      spans.insert(span);
    }
  }
  std::vector<Window> sessions;
  for (const IntervalWindow& span : spans) {
    std::optional<Window> session = Load(*input.state, ScopeOf(input.key, EncodeWindow(span)));
    if (!session) continue;
    EraseWindow(*input.state, session->Address(), session->record);
    session->record.schedule = {};
    sessions.push_back(*std::move(session));
  }
  return sessions;
}

// The sessions that replace `old`. Only one that has lost a whole window is read through.
std::vector<IntervalWindow> RetractingBuilder::RedrawSessions(
    const KeyInput& input, const std::vector<Window>& old,
    const std::vector<Change>& changes) const {
  NetValues values = ValuesOf(*input.state, input.key);
  std::vector<IntervalWindow> old_spans;
  old_spans.reserve(old.size());
  for (const Window& session : old) old_spans.push_back(DecodeWindow(session.window));

  std::vector<IntervalWindow> spans;
  std::vector<bool> may_split(old.size());
  for (const Change& change : changes) {
    const IntervalWindow span = DecodeWindow(change.window.window);
    if (values.HasAny(change.window)) {
      spans.push_back(span);
    } else {
      ForEachOverlap(old_spans, span, [&](size_t i) { may_split[i] = true; });
    }
  }
  for (size_t i = 0; i < old.size(); ++i) {
    if (!may_split[i]) {
      spans.push_back(old_spans[i]);
      continue;
    }
    for (const NetValues::Entry& entry : values.Read(old[i])) {
      spans.push_back(DecodeWindow(entry.window));
    }
  }
  return JoinOverlapping(std::move(spans));
}

// Gives `session` the triggers and standing panes of the old sessions that it overlaps.
RetractingBuilder::Window RetractingBuilder::Succeed(Window session,
                                                     const std::vector<Window*>& parts) const {
  if (parts.empty()) return session;
  if (parts.front()->window == session.window) return *parts.front();

  WindowRecord& record = session.record;
  std::vector<TriggerState> triggers;
  for (Window* part : parts) {
    triggers.push_back(part->record.trigger);
    record.values.Absorb(*session.state, part->record.values);
    record.element_hold = std::min(record.element_hold, part->record.element_hold);
  }
  TriggerState merged = trigger_.Merge(triggers, MomentOf(session, /*is_at_input=*/true));
  if (!merged.front().is_finished) record.trigger = std::move(merged);
  return session;
}

void RetractingBuilder::Receive(Window& window, int64_t count) {
  window.record.new_values += count;
  trigger_.OnElements(window.record.trigger, count, context_.now);
  Advance(window, /*is_at_input=*/true);
}

// Fires the window at most once, then stores it or, if it has expired, removes it.
void RetractingBuilder::Advance(Window& window, bool is_at_input) {
  KeyGroupState& state = *window.state;
  WindowRecord& record = window.record;
  if (window.expiry < context_.input_watermark) {
    Fire(window, /*is_last=*/true);
    record.values.Clear(state);
    ValuesOf(state, window.key).Clear(window);
    EraseWindow(state, window.Address(), record);
    return;
  }
  const TriggerMoment moment = MomentOf(window, is_at_input);
  if (trigger_.IsReady(record.trigger, moment)) {
    if (trigger_.Fire(record.trigger, moment)) record.trigger = trigger_.InitialState();
    Fire(window, /*is_last=*/false);
  }
  const Timestamp next_event = moment.window_has_ended ? window.expiry : window.max_timestamp;
  SaveWindow(state, window.Address(), record,
             {.event_time = next_event,
              .processing_time = trigger_.NextDeadline(record.trigger, moment),
              .hold = std::min(next_event, record.element_hold)});
}

void RetractingBuilder::Fire(Window& window, bool is_last) {
  const Windowing& windowing = context_.stage.windowing;
  const PaneInfo pane = NextPane(context_, window, window.record, is_last);
  const bool is_on_time = pane.timing == PaneInfo::Timing::kOnTime;
  if (std::exchange(window.record.new_values, 0) > 0 ||
      (is_on_time && windowing.emit_empty_on_time_pane) ||
      (is_last && windowing.emit_empty_final_pane)) {
    Retract(window);
    Emit(window, pane);
  }
}

void RetractingBuilder::Retract(Window& window) {
  WindowRecord& record = window.record;
  record.values.CopyTo(*window.state, panes_);
  pane_count_ += record.values.count();
  record.values.Clear(*window.state);
  record.element_hold = Timestamp::Max();
}

void RetractingBuilder::Emit(Window& window, const PaneInfo& pane) {
  const std::vector<NetValues::Entry> entries = ValuesOf(*window.state, window.key).Read(window);
  if (entries.empty()) return;
  PutPaneOfChanges(panes_, window, pane, entries, kAdded);
  ++pane_count_;
  CountPane(window.record, pane);
  if (pane.is_last) return;

  ByteWriter retraction;
  PutPaneOfChanges(retraction, window, pane, entries, kRetracted);
  window.record.values.Append(*window.state, retraction.Release(), 1);
  window.record.element_hold = window.expiry;
}

RetractingBuilder::Window RetractingBuilder::Fresh(KeyGroupState& state, KeyedWindow scope) const {
  return {std::move(scope), &state, {.trigger = trigger_.InitialState()}};
}

std::optional<RetractingBuilder::Window> RetractingBuilder::Load(KeyGroupState& state,
                                                                 const KeyedWindow& scope) const {
  std::optional<WindowRecord> record = LoadWindow(state, scope.Address());
  if (!record) return std::nullopt;
  if (record->trigger.size() == trigger_size_) return Window{scope, &state, *std::move(record)};
  state.FailAsDamaged();
  return std::nullopt;
}

KeyedWindow RetractingBuilder::ScopeOf(std::string_view key, std::string_view window) const {
  ByteReader in(window);
  return format_.Scope(key, format_.window().Read(in));
}

NetValues RetractingBuilder::ValuesOf(KeyGroupState& state, std::string_view key) const {
  return {state, format_, key, merges_};
}

TriggerMoment RetractingBuilder::MomentOf(const Window& window, bool is_at_input) const {
  return {.window_has_ended = window.max_timestamp < context_.input_watermark,
          .now = context_.now,
          .is_at_input = is_at_input};
}

}  // namespace joist::internal
