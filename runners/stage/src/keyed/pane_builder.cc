#include "keyed/pane_builder.h"

#include <algorithm>
#include <utility>

#include "joist/model/layout.h"
#include "keyed/panes.h"

namespace joist::internal {

PaneBuilder::PaneBuilder(const KeyedContext& context, const KeyedFormat& format,
                         TriggerMachine trigger)
    : context_(context),
      windowing_(context.stage.windowing),
      format_(format),
      trigger_(std::move(trigger)),
      trigger_size_(trigger_.InitialState().size()) {}

void PaneBuilder::Wake(KeyGroupState& state, std::string_view address) {
  std::optional<WindowRecord> record = Load(state, address);
  if (!record) return;
  const bool is_due = record->schedule.event_time < context_.input_watermark ||
                      record->schedule.processing_time <= context_.now;
  if (!is_due) return;
  ByteReader in(address);
  Window window = {format_.ReadAddress(in), &state, *std::move(record)};
  Advance(window, /*is_at_input=*/false);
}

void PaneBuilder::Update(const KeyInput& input) {
  // One merge may produce a window that another consumes, so all are taken before any is stored.
  std::vector<std::vector<Window>> absorbed;
  absorbed.reserve(input.updates.size());
  for (const WindowUpdate& update : input.updates) absorbed.push_back(TakeAbsorbed(input, update));
  for (size_t i = 0; i < absorbed.size(); ++i) {
    Apply(input, input.updates[i], std::move(absorbed[i]));
  }
}

InputChunk PaneBuilder::TakePanes() {
  return {.bytes = panes_.Release(), .count = std::exchange(pane_count_, 0)};
}

std::optional<WindowRecord> PaneBuilder::Load(KeyGroupState& state,
                                              std::string_view address) const {
  std::optional<WindowRecord> record = LoadWindow(state, address);
  if (record && !record->is_closed && record->trigger.size() != trigger_size_) {
    state.FailAsDamaged();
    return std::nullopt;
  }
  return record;
}

std::vector<PaneBuilder::Window> PaneBuilder::TakeAbsorbed(const KeyInput& input,
                                                           const WindowUpdate& update) const {
  std::vector<Window> windows;
  for (const std::string& bytes : update.absorbed) {
    ByteReader in(bytes);
    KeyedWindow scope = format_.Scope(input.key, format_.window().Read(in));
    if (std::optional<WindowRecord> record = Load(*input.state, scope.Address())) {
      EraseWindow(*input.state, scope.Address(), *record);
      windows.push_back({std::move(scope), input.state, *std::move(record)});
    }
  }
  return windows;
}

void PaneBuilder::Apply(const KeyInput& input, const WindowUpdate& update,
                        std::vector<Window> absorbed) {
  ByteReader in(update.window);
  Window window = {format_.Scope(input.key, format_.window().Read(in)), input.state};
  std::optional<WindowRecord> stored = Load(*input.state, window.Address());
  if (stored && stored->is_closed) {
    dropped_ += static_cast<int64_t>(update.arrivals.size());
    for (Window& part : absorbed) {
      dropped_ += part.record.new_values;
      part.record.values.Clear(*input.state);
    }
    return;
  }
  const bool is_stored = stored.has_value();
  window.record = is_stored ? *std::move(stored) : WindowRecord{.trigger = trigger_.InitialState()};
  if (!absorbed.empty()) Absorb(window, std::move(absorbed), is_stored);
  if (!update.arrivals.empty()) AddValues(window, update.arrivals);
  Advance(window, /*is_at_input=*/true);
}

// The panes of the parts are forgotten: a window that is new counts its own from zero.
void PaneBuilder::Absorb(Window& window, std::vector<Window> parts, bool is_stored) const {
  WindowRecord& record = window.record;
  std::vector<TriggerState> triggers;
  if (is_stored) triggers.push_back(std::move(record.trigger));
  for (Window& part : parts) {
    triggers.push_back(std::move(part.record.trigger));
    record.values.Absorb(*window.state, part.record.values);
    record.new_values += part.record.new_values;
    if (part.record.element_hold != Timestamp::Max()) {
      HoldForElement(window, part.record.element_hold);
    }
    const bool is_on_time = !HasEnded(window) || part.record.window_hold <= part.max_timestamp;
    record.window_hold =
        std::min(record.window_hold, is_on_time ? window.max_timestamp : window.expiry);
  }
  record.trigger = trigger_.Merge(triggers, MomentOf(window, /*is_at_input=*/true));
}

void PaneBuilder::AddValues(Window& window, const std::vector<Arrival>& arrivals) const {
  const bool has_ended = HasEnded(window);
  std::string values;
  for (const Arrival& arrival : arrivals) {
    values += arrival.value;
    if (!has_ended && arrival.timestamp >= context_.output_watermark) {
      HoldForElement(window, arrival.timestamp);
    }
  }
  WindowRecord& record = window.record;
  const auto count = static_cast<int64_t>(arrivals.size());
  record.values.Append(*window.state, std::move(values), count);
  record.new_values += count;
  record.window_hold =
      std::min(record.window_hold, has_ended ? window.expiry : window.max_timestamp);
  trigger_.OnElements(record.trigger, count, context_.now);
}

void PaneBuilder::HoldForElement(Window& window, Timestamp time) const {
  if (windowing_.output_time == Windowing::OutputTime::kEndOfWindow) return;
  time = std::min(time, window.max_timestamp);
  Timestamp& hold = window.record.element_hold;
  const bool wants_latest = windowing_.output_time == Windowing::OutputTime::kLatestInPane;
  hold = wants_latest && hold != Timestamp::Max() ? std::max(hold, time) : std::min(hold, time);
}

// Fires the window at most once, then stores it or, if it has expired, removes it.
void PaneBuilder::Advance(Window& window, bool is_at_input) {
  WindowRecord& record = window.record;
  if (window.expiry < context_.input_watermark) {
    if (!record.is_closed) Fire(window, /*is_last=*/true);
    EraseWindow(*window.state, window.Address(), record);
    return;
  }
  const TriggerMoment moment = MomentOf(window, is_at_input);
  if (!record.is_closed && trigger_.IsReady(record.trigger, moment)) {
    Fire(window, /*is_last=*/trigger_.Fire(record.trigger, moment));
  }
  const KeyGroupSchedule schedule = {
      .event_time = record.is_closed || HasEnded(window) ? window.expiry : window.max_timestamp,
      .processing_time = trigger_.NextDeadline(record.trigger, moment),
      .hold = record.hold()};
  SaveWindow(*window.state, window.Address(), record, schedule);
}

void PaneBuilder::Fire(Window& window, bool is_last) {
  WindowRecord& record = window.record;
  const PaneInfo pane = NextPane(context_, window, record, is_last);
  const bool is_on_time = pane.timing == PaneInfo::Timing::kOnTime;
  if (record.new_values > 0 || (is_on_time && windowing_.emit_empty_on_time_pane) ||
      (is_last && windowing_.emit_empty_final_pane)) {
    Emit(window, pane);
  }
  if (is_last || windowing_.accumulation == Windowing::Accumulation::kDiscarding) {
    record.values.Clear(*window.state);
  }
  if (is_last) {
    record = {.is_closed = true, .schedule = record.schedule};
    return;
  }
  record.new_values = 0;
  record.element_hold = Timestamp::Max();
  if (!HasEnded(window)) {
    record.window_hold = window.max_timestamp;
  } else {
    record.window_hold = windowing_.emit_empty_final_pane ? window.expiry : Timestamp::Max();
  }
}

void PaneBuilder::Emit(Window& window, const PaneInfo& pane) {
  WindowRecord& record = window.record;
  PutWindowedHeader(panes_, std::min(record.hold(), window.max_timestamp), window.window, pane);
  panes_.PutRaw(window.key);
  PutIterable(panes_, record.values.count(), [&] { record.values.CopyTo(*window.state, panes_); });
  ++pane_count_;
  CountPane(record, pane);
}

bool PaneBuilder::HasEnded(const Window& window) const {
  return window.max_timestamp < context_.input_watermark;
}

TriggerMoment PaneBuilder::MomentOf(const Window& window, bool is_at_input) const {
  return {.window_has_ended = HasEnded(window), .now = context_.now, .is_at_input = is_at_input};
}

}  // namespace joist::internal
