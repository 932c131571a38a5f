// MillWheel's programming model, as a thin layer over a ParDo with state and timers:
//
//   struct Reminders : Stream<std::string> {};
//
//   struct Remind {
//     using Context = ComputationContext<User, int, Reminders>;
//     void ProcessRecord(const Order& order, Context& context) const {
//       ++context.state();
//       context.SetTimer("due", context.timestamp() + std::chrono::hours(1));
//     }
//     void ProcessTimer(const FiredTimer& timer, Context& context) const {
//       context.Produce<Reminders>(...);
//     }
//   };
//
//   const auto streams = orders | Computation(Remind(), [](const Order& o) { return o.user; });
//   streams.Get<Reminders>() | ...
//
// A call's changes to state, timers and streams are committed together, exactly once.
#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "joist/pcollection.h"
#include "joist/state.h"
#include "joist/transforms/keys.h"
#include "joist/transforms/pardo.h"

namespace joist {

// An output of a computation is named by a type that derives from this.
template <typename T>
struct Stream {
  using Record = T;
};

namespace internal {

template <typename Fn, typename Record, typename Context>
struct RunComputation;

template <typename Name, typename... Names>
constexpr size_t IndexOfStream() {
  static_assert((size_t{std::is_same_v<Name, Names>} + ...) == 1,
                "A stream must be listed, once, in the computation's ComputationContext.");
  size_t index = 0;
  static_cast<void>(((std::is_same_v<Name, Names> || (++index, false)) || ...));
  return index;
}

}  // namespace internal

// The outputs of a computation.
template <typename... Names>
class Streams {
 public:
  using Collections = std::tuple<PCollection<typename Names::Record>...>;

  explicit Streams(Collections collections) : collections_(std::move(collections)) {}

  template <typename Name>
  PCollection<typename Name::Record> Get() const {
    return std::get<internal::IndexOfStream<Name, Names...>()>(collections_);
  }

 private:
  Collections collections_;
};

// What a computation can do for one key, during one call.
template <typename Key, typename State, typename... Names>
class ComputationContext {
 public:
  static_assert(sizeof...(Names) > 0, "List the streams that the computation produces to.");

  ComputationContext(const ComputationContext&) = delete;
  ComputationContext& operator=(const ComputationContext&) = delete;
  ~ComputationContext() = default;

  const Key& key() const { return key_; }

  // Of the record or the timer, and of all that is produced.
  Timestamp timestamp() const { return timestamp_; }

  // The key's state, which starts as State(). It is stored when the call returns.
  State& state() {
    if (!state_) state_ = stored_.Read().value_or(State());
    return *state_;
  }

  // Invalidates what state() returned.
  void ClearState() {
    state_.reset();
    stored_.Clear();
  }

  // Fires when the watermark has passed `time`. It replaces an earlier one with this tag.
  void SetTimer(const std::string& tag, Timestamp time) { timer_.Set(time, {.tag = tag}); }
  void ClearTimer(const std::string& tag) { timer_.Clear(tag); }

  // Fires when the clock has advanced by `delay`. The output's watermark waits for it.
  void SetProcessingTimer(const std::string& tag, Duration delay) {
    processing_timer_.SetAfter(delay, {.tag = tag});
  }
  void ClearProcessingTimer(const std::string& tag) { processing_timer_.Clear(tag); }

  template <typename Name>
  void Produce(const typename Name::Record& record) {
    std::get<internal::IndexOfStream<Name, Names...>()>(emitters_)(record);
  }

 private:
  template <typename, typename, typename>
  friend struct internal::RunComputation;

  template <typename Cells>
  ComputationContext(const Key& key, Timestamp timestamp, Cells& cells,
                     Emitter<typename Names::Record>&... emitters)
      : key_(key),
        timestamp_(timestamp),
        stored_(cells.state),
        timer_(cells.timer),
        processing_timer_(cells.processing_timer),
        emitters_(emitters...) {}

  void Store() {
    if (state_) stored_.Write(*state_);
  }

  const Key& key_;
  Timestamp timestamp_;
  std::optional<State> state_;
  ValueState<State>& stored_;
  EventTimer& timer_;
  ProcessingTimer& processing_timer_;
  std::tuple<Emitter<typename Names::Record>&...> emitters_;
};

namespace internal {

template <typename Fn, typename Record, typename Key, typename State, typename... Names>
struct RunComputation<Fn, Record, ComputationContext<Key, State, Names...>> {
  using Context = ComputationContext<Key, State, Names...>;
  using Outputs = Streams<Names...>;

  void Process(const std::pair<Key, Record>& keyed, const ElementInfo& info,
               Emitter<typename Names::Record>&... emitters) {
    Context context(keyed.first, info.timestamp, *this, emitters...);
    fn.ProcessRecord(keyed.second, context);
    context.Store();
  }

  void OnTimer(const Key& key, const FiredTimer& fired, const ElementInfo& info,
               Emitter<typename Names::Record>&... emitters) {
    Context context(key, info.timestamp, *this, emitters...);
    if constexpr (requires { &Fn::ProcessTimer; }) {
      fn.ProcessTimer(fired, context);
    } else {
      throw std::logic_error("it set the timer '" + fired.tag + "', but has no ProcessTimer");
    }
    context.Store();
  }

  Fn fn;
  ValueState<State> state{"state"};
  EventTimer timer{"timer"};
  ProcessingTimer processing_timer{"processing_timer"};
};

}  // namespace internal

// Runs `fn` on each record, under the key that `key_of` gives it. Each consumer of a stream has its
// own `key_of`. `fn` is a plain struct with a type Context, ProcessRecord and perhaps ProcessTimer.
template <typename Fn, typename KeyFn>
class Computation : public internal::BuiltIn {
 public:
  Computation(Fn fn, KeyFn key_of)
      : BuiltIn(internal::DefaultName("Computation", &typeid(Fn))),
        fn_(std::move(fn)),
        key_of_(std::move(key_of)) {
    internal::CheckCanTravel<Fn>();
  }

  template <typename Record>
  auto Expand(const PCollection<Record>& records) const {
    using Run = internal::RunComputation<Fn, Record, typename Fn::Context>;
    using Outputs = typename Run::Outputs;
    return Outputs(typename Outputs::Collections(records | WithKeys(key_of_) |
                                                 Named("Process", ParDo(Run{fn_}))));
  }

 private:
  Fn fn_;
  KeyFn key_of_;
};

}  // namespace joist
