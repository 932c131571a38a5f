// A stateful DoFn's bundle: the timers that are due, then its input.
#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "bundle/stream_tail.h"
#include "joist/model/format.h"
#include "joist/model/layout.h"
#include "joist/model/status.h"
#include "keyed/agenda.h"
#include "keyed/key_group_state.h"
#include "keyed/keyed_format.h"
#include "keyed/keyed_step.h"
#include "keyed/user_state.h"

namespace joist::internal {
namespace {

// How many due items one bundle takes on, shared among its key groups.
constexpr size_t kDueItemsPerBundle = 32'768;

// In an expired window, processing-time timers fire without waiting for the clock. A chain of them
// is cut at this length, so that a heartbeat cannot keep the window alive.
constexpr uint64_t kMaxOvertime = 100;

// Chunks for the worker, in order.
class ChunkQueue {
 public:
  void Add(std::optional<size_t> timer_endpoint, std::string_view record) {
    if (chunks_.empty() || chunks_.back().timer_endpoint != timer_endpoint ||
        chunks_.back().bytes.size() >= kKeyedChunkBytes) {
      chunks_.push_back({.timer_endpoint = timer_endpoint});
    }
    chunks_.back().bytes += record;
    ++chunks_.back().count;
  }

  std::optional<InputChunk> Take() {
    if (chunks_.empty()) return std::nullopt;
    InputChunk chunk = std::move(chunks_.front());
    chunks_.pop_front();
    return chunk;
  }

  bool has_closed_chunk() const { return chunks_.size() > 1; }

 private:
  std::deque<InputChunk> chunks_;
};

// Sorts fired timers into few runs of one family, while those of each key keep their order.
class TimerRuns {
 public:
  void Add(const KeyedWindow& scope, const TimerName& name, const TimerSetting& setting) {
    Run& run = last_runs_[scope.key];
    run = {run.first + (name.family < run.second ? 1 : 0), name.family};
    ByteWriter out;
    PutTimer(out, {.key = scope.key,
                   .tag = name.tag,
                   .windows = {{scope.window, scope.max_timestamp}},
                   .fire_time = setting.fire_time,
                   .hold_time = setting.hold_time,
                   .pane = setting.pane});
    runs_[run].push_back(out.Release());
  }

  void AddTo(ChunkQueue& chunks) const {
    for (const auto& [run, timers] : runs_) {
      for (const std::string& timer : timers) chunks.Add(run.second, timer);
    }
  }

 private:
  using Run = std::pair<size_t, size_t>;  // A pass over the families, and a family.

  absl::flat_hash_map<std::string, Run> last_runs_;  // By key.
  std::map<Run, std::vector<std::string>> runs_;
};

class StatefulStep final : public KeyedStep {
 public:
  StatefulStep(KeyedContext context, KeyedFormat format, TimerLayout timer_layout)
      : context_(std::move(context)),
        format_(std::move(format)),
        timer_layout_(std::move(timer_layout)),
        states_(context_),
        agenda_(context_.stage, format_) {}

  absl::StatusOr<std::optional<InputChunk>> NextInput() override {
    if (!std::exchange(has_started_, true)) QueueDueItems();
    while (!chunks_.has_closed_chunk() && groups_read_ < context_.key_groups.size()) {
      JOIST_RETURN_IF_ERROR(QueueInput(states_.all()[groups_read_++]));
    }
    JOIST_RETURN_IF_ERROR(states_.status());
    std::optional<InputChunk> chunk = chunks_.Take();
    has_ended_ = !chunk;
    return chunk;
  }

  absl::Status OnTimers(size_t endpoint, std::string_view timers) override {
    if (endpoint >= context_.stage.timer_families.size() ||
        endpoint == agenda_.expiration_family()) {
      return Refuse("set a timer of a family that the DoFn does not declare");
    }
    TimerView timer;
    StreamTail& tail = timer_tails_[endpoint];
    std::string_view unread = tail.Join(timers);
    for (ByteReader in(unread); !in.done(); unread = {in.position(), in.remaining()}) {
      timer_layout_.Read(in, timer);
      if (!in.ok()) break;
      JOIST_ASSIGN_OR_RETURN(KeyGroupState* const state, StateOf(timer.key));
      for (const WindowView& window : timer.windows) {
        ChangeTimer(*state, format_.Scope(timer.key, window), endpoint, timer);
      }
      JOIST_RETURN_IF_ERROR(state->status());
    }
    return tail.Keep(unread) ? absl::OkStatus() : Refuse("sent a malformed timer");
  }

  absl::StatusOr<StatePage> OnState(const StateRequest& request) override {
    const std::optional<KeyedWindow> scope = format_.ParseScope(request.key, request.window);
    if (!scope) return Refuse("asked for the state of a malformed window");
    JOIST_ASSIGN_OR_RETURN(KeyGroupState* const state, StateOf(request.key));
    if (request.operation == StateRequest::Operation::kAppend) KeepUntilExpiry(*state, *scope);
    absl::StatusOr<StatePage> page = ServeUserState(context_, *state, *scope, request);
    JOIST_RETURN_IF_ERROR(state->status());
    return page;
  }

  absl::StatusOr<KeyedChanges> Finish() override {
    for (const auto& [endpoint, tail] : timer_tails_) {
      if (!tail.empty()) return Refuse("sent a malformed timer");
    }
    if (!has_ended_) return Refuse("finished a bundle before its input ended");
    for (const auto& [state, scope] : expired_) {
      EraseUserState(*state, scope);
      agenda_.RemoveExpiry(*state, scope);
    }
    JOIST_ASSIGN_OR_RETURN(std::vector<KeyGroupDelta> deltas, states_.Finish());
    return KeyedChanges{.deltas = std::move(deltas), .dropped_late = dropped_late_};
  }

 private:
  void QueueDueItems() {
    TimerRuns timers;
    for (KeyGroupState& state : states_.all()) {
      const size_t limit = kDueItemsPerBundle / states_.all().size();
      for (AgendaItem& item :
           agenda_.FindDue(state, context_.input_watermark, context_.now, limit)) {
        if (item.kind == AgendaItem::Kind::kInput) {
          agenda_.RemoveInput(state, item);
          chunks_.Add(std::nullopt, item.windowed_value);
        } else if (item.kind == AgendaItem::Kind::kExpiry) {
          Expire(state, std::move(item.scope), timers);
        } else if (item.kind == AgendaItem::Kind::kGlobalExpiry) {
          ExpireSomeKeys(state, limit, timers);
        } else {
          FireTimer(state, item, timers);
        }
      }
    }
    timers.AddTo(chunks_);
  }

  void FireTimer(KeyGroupState& state, const AgendaItem& item, TimerRuns& timers) {
    const std::optional<TimerSetting> setting = agenda_.RemoveTimer(state, item.scope, item.timer);
    if (!setting) return state.FailAsDamaged();
    timers.Add(item.scope, item.timer, *setting);
    if (item.scope.expiry >= context_.input_watermark) return;

    uint64_t& overtime = overtime_[item.scope.Address()];
    if (item.kind == AgendaItem::Kind::kProcessingTimer) {
      overtime = setting->overtime + 1;
    } else {
      overtime = setting->fire_time > item.scope.expiry ? kMaxOvertime : setting->overtime;
    }
  }

  // The state stays until the end of the bundle, for the expiration timer to read.
  void Expire(KeyGroupState& state, KeyedWindow scope, TimerRuns& timers) {
    if (const std::optional<size_t> family = agenda_.expiration_family()) {
      timers.Add(scope, {.family = *family},
                 {.fire_time = scope.expiry, .hold_time = scope.expiry});
    }
    overtime_[scope.Address()] = kMaxOvertime;
    expired_.emplace_back(&state, std::move(scope));
  }

  // An update may have given the DoFn an expiration callback since they were stored.
  void ExpireSomeKeys(KeyGroupState& state, size_t limit, TimerRuns& timers) {
    std::vector<KeyedWindow> scopes = FindWindowsWithState(state, format_, limit);
    if (scopes.size() < limit) Agenda::RemoveGlobalExpiry(state);
    for (KeyedWindow& scope : scopes) Expire(state, std::move(scope), timers);
  }

  absl::Status QueueInput(KeyGroupState& state) {
    JOIST_ASSIGN_OR_RETURN(const std::vector<PinnedBytes> parts,
                           context_.read_input(state.key_group()));
    const auto queue = [&](const WindowedValueView& value) {
      for (const WindowView& window : value.windows) QueueValue(state, value, window);
    };
    for (const PinnedBytes& part : parts) {
      JOIST_RETURN_IF_ERROR(format_.ForEachValue(part.bytes, queue));
    }
    return absl::OkStatus();
  }

  void QueueValue(KeyGroupState& state, const WindowedValueView& value, const WindowView& window) {
    if (format_.Expiry(window) < context_.input_watermark) {
      ++dropped_late_;
      return;
    }
    std::string_view bytes = value.bytes;
    if (value.windows.size() > 1) {
      scratch_.Clear();
      PutWindowedHeader(scratch_, value.timestamp, window.bytes, value.pane);
      scratch_.PutRaw(value.element);
      bytes = scratch_.view();
    }
    if (context_.stage.needs_time_sorted_input) {
      return PutOff(state, format_.Scope(value.key, window), value.timestamp, bytes);
    }
    if (agenda_.expiration_family()) KeepUntilExpiry(state, format_.Scope(value.key, window));
    chunks_.Add(std::nullopt, bytes);
  }

  void PutOff(KeyGroupState& state, const KeyedWindow& scope, Timestamp time,
              std::string_view windowed_value) {
    if (agenda_.ReleaseTime(scope, time) < context_.input_watermark) {
      ++dropped_late_;  // Later input may already have gone to the DoFn.
      return;
    }
    agenda_.AddInput(state, scope, time, windowed_value);
    KeepUntilExpiry(state, scope);
  }

  void ChangeTimer(KeyGroupState& state, const KeyedWindow& scope, size_t family,
                   const TimerView& timer) {
    const TimerName name = {.family = family, .tag = std::string(timer.tag)};
    const auto fired = overtime_.find(scope.Address());
    const uint64_t overtime = fired == overtime_.end() ? 0 : fired->second;
    if (timer.clear || overtime >= kMaxOvertime) {
      agenda_.RemoveTimer(state, scope, name);
      return;
    }
    agenda_.SetTimer(state, scope, name, {timer.fire_time, timer.hold_time, timer.pane, overtime});
    KeepUntilExpiry(state, scope);
  }

  void KeepUntilExpiry(KeyGroupState& state, const KeyedWindow& scope) {
    const bool is_global = scope.window.empty();
    if (is_global && !agenda_.expiration_family()) {
      if (kept_groups_.insert(state.key_group()).second) Agenda::AddGlobalExpiry(state);
    } else if (kept_.insert(scope.Address()).second) {
      agenda_.AddExpiry(state, scope);
    }
  }

  absl::StatusOr<KeyGroupState*> StateOf(std::string_view key) {
    if (KeyGroupState* const state = states_.FindByKey(key)) return state;
    return Refuse(
        "used state or a timer for a key that is not in its bundle. Use a deterministic key coder");
  }

  absl::Status Refuse(std::string_view deed) const {
    return absl::InvalidArgumentError(Format("In '{}', a worker {}.", context_.stage.name, deed));
  }

  KeyedContext context_;
  KeyedFormat format_;
  TimerLayout timer_layout_;
  KeyGroupStates states_;
  Agenda agenda_;

  bool has_started_ = false;
  bool has_ended_ = false;
  size_t groups_read_ = 0;
  ChunkQueue chunks_;
  std::map<size_t, StreamTail> timer_tails_;  // By endpoint.
  ByteWriter scratch_;
  int64_t dropped_late_ = 0;

  absl::flat_hash_set<std::string> kept_;  // Addresses whose expiry this bundle has added,
  absl::flat_hash_set<int> kept_groups_;   // and key groups whose global one it has.
  absl::flat_hash_map<std::string, uint64_t> overtime_;  // What timers set there inherit.
  std::vector<std::pair<KeyGroupState*, KeyedWindow>> expired_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<KeyedStep>> MakeStatefulStep(KeyedContext context) {
  const ValueCoders& input = context.stage.input;
  JOIST_ASSIGN_OR_RETURN(KeyedFormat format, KeyedFormat::For(context.stage));
  JOIST_ASSIGN_OR_RETURN(TimerLayout timer_layout,
                         TimerLayout::For(input.element.components[0], input.window));
  return std::make_unique<StatefulStep>(std::move(context), std::move(format),
                                        std::move(timer_layout));
}

}  // namespace joist::internal
