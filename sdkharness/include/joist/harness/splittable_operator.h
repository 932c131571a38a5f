// The steps of a splittable DoFn.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>

#include "joist/harness/pardo_operator.h"
#include "joist/harness/restriction.h"
#include "joist/harness/watermark.h"

namespace joist::internal {

template <typename Fn, typename In>
using RestrictionOf =
    std::decay_t<decltype(std::declval<Fn&>().InitialRestriction(std::declval<const In&>()))>;

template <typename Fn>
concept IsUnbounded = requires { requires Fn::kIsUnbounded; };

// Travels with a restriction.
struct RestrictionState {
  WatermarkState estimate;

  // A drain leaves it whole: it has been truncated, or is work that a checkpoint left behind.
  // Dropping that would leave a gap before the work that followed it.
  bool is_final = false;
};

// What the runner knows as the restriction.
template <typename Restriction>
using Tracked = std::pair<Restriction, RestrictionState>;

template <typename In, typename Restriction>
using Restricted = std::pair<In, Tracked<Restriction>>;

template <typename In, typename Restriction>
using Sized = std::pair<Restricted<In, Restriction>, double>;

template <typename In, typename Restriction>
Sized<In, Restriction> WithSize(const In& element, const Restriction& restriction,
                                const RestrictionState& state) {
  return {{element, {restriction, state}}, typename Restriction::Tracker(restriction).remaining()};
}

template <typename Fn, typename In, typename Restriction>
struct PairWithRestriction {
  void Setup() { SetUpIfDeclared(fn); }
  void Process(const In& element, const ElementInfo& info,
               Emitter<Restricted<In, Restriction>>& emit) {
    emit({element, {fn.InitialRestriction(element), {.estimate = {.watermark = info.timestamp}}}});
  }
  void Teardown() { TearDownIfDeclared(fn); }

  Fn fn;
};

template <typename Fn, typename In, typename Restriction>
struct SplitAndSize {
  void Setup() { SetUpIfDeclared(fn); }
  void Process(const Restricted<In, Restriction>& input, Emitter<Sized<In, Restriction>>& emit) {
    const In& element = input.first;
    const auto& [restriction, state] = input.second;
    if constexpr (requires { &Fn::Split; }) {
      for (const Restriction& part : fn.Split(element, restriction)) {
        emit(WithSize(element, part, state));
      }
    } else {
      emit(WithSize(element, restriction, state));
    }
  }
  void Teardown() { TearDownIfDeclared(fn); }

  Fn fn;
};

template <typename Fn, typename In, typename Restriction>
struct TruncateSized {
  static constexpr bool kAsksFunction = requires { &Fn::Truncate; };

  void Setup() {
    if constexpr (kAsksFunction) SetUpIfDeclared(fn);
  }
  void Process(const Sized<In, Restriction>& input, Emitter<Sized<In, Restriction>>& emit) {
    const In& element = input.first.first;
    const auto& [restriction, state] = input.first.second;
    if (state.is_final) return emit(input);
    if constexpr (kAsksFunction) {
      if (const std::optional<Restriction> rest = fn.Truncate(element, restriction)) {
        emit(WithSize(element, *rest, {state.estimate, /*is_final=*/true}));
      }
    } else if constexpr (!IsUnbounded<Fn>) {
      emit(input);
    }
  }
  void Teardown() {
    if constexpr (kAsksFunction) TearDownIfDeclared(fn);
  }

  Fn fn;
};

template <typename Spec, typename Restriction>
class SplittableOperator final : public DoFnRunner<Spec>, private SplittableElement {
 public:
  using In = typename Spec::In;
  using Root = Sized<In, Restriction>;

  SplittableOperator(typename Spec::Fields fields, OperatorContext& context)
      : DoFnRunner<Spec>(std::move(fields), context), context_(context) {}

  std::unique_ptr<Batch> NewInputBatch() const override {
    return std::make_unique<TypedBatch<Root>>();
  }

  SplittableElement* splittable() override { return this; }

  void Consume(const Batch& batch) override {
    const Column<Root>& column = TypedBatch<Root>::ColumnOf(batch);
    batch.ForEachRun([&](const ElementInfo& info, size_t begin, size_t end) {
      this->SetInfo(info);
      for (size_t i = begin; i < end; ++i) {
        this->MarkElement(i);
        Process(column.Get(i).first, info);
      }
    });
    this->Flush();
  }

 private:
  // The element in progress, which other threads can reach while this object lives.
  struct Current {
    Current(SplittableOperator& owner, const Restricted<In, Restriction>& input,
            const ElementInfo& info)
        : owner(owner),
          element(input.first),
          info(info),
          initial_state(input.second.second),
          claims(input.second.first),
          watermark(owner.Policy(), initial_state.estimate) {
      owner.ForEachOutput([&](auto& output) { output.set_watermark(&watermark); });
      const std::lock_guard lock(owner.mutex_);
      owner.current_ = this;
    }
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current() {
      owner.ForEachOutput([](auto& output) { output.set_watermark(nullptr); });
      const std::lock_guard lock(owner.mutex_);
      owner.current_ = nullptr;
    }

    RestrictionState StateNow() const {
      return {watermark.StateAt(WallTime()), initial_state.is_final};
    }

    SplittableOperator& owner;
    const In& element;
    const ElementInfo& info;
    const RestrictionState& initial_state;
    RestrictionTracker<Restriction> claims;
    WatermarkEstimator watermark;
    bool has_returned = false;  // Guarded by claims.mutex_.
  };

  WatermarkPolicy Policy() const {
    if constexpr (requires { &Spec::Fn::Watermark; }) {
      return this->fn().Watermark();
    } else {
      return WatermarkPolicy::Manual();
    }
  }

  void Process(const Restricted<In, Restriction>& input, const ElementInfo& info) {
    Current current(*this, input, info);
    std::optional<Duration> resume_delay;
    if constexpr (std::is_same_v<typename Spec::Traits::Result, Continuation>) {
      resume_delay = this->Call(input.first, info, &current).resume_delay();
    } else {
      this->Call(input.first, info, &current);
    }

    const std::lock_guard lock(current.claims.mutex_);
    current.has_returned = true;
    if (resume_delay) {
      if (const auto rest = current.claims.tracker_.TrySplit(0)) {
        context_.Defer(EncodeRoot(current, *rest, current.StateNow()), *resume_delay);
      }
    }
    current.claims.tracker_.CheckDone();
  }

  std::optional<Progress> GetProgress() override {
    const std::lock_guard lock(mutex_);
    if (current_ == nullptr) return std::nullopt;
    const std::lock_guard claims_lock(current_->claims.mutex_);
    return Progress{current_->claims.tracker_.completed(), current_->claims.tracker_.remaining()};
  }

  std::optional<Halves> TrySplit(double fraction) override {
    const std::lock_guard lock(mutex_);
    if (current_ == nullptr) return std::nullopt;
    const std::lock_guard claims_lock(current_->claims.mutex_);
    // A primary that had paused itself would lose the rest that it handed back, on a retry.
    if (current_->has_returned) return std::nullopt;
    auto& tracker = current_->claims.tracker_;
    const auto residual = tracker.TrySplit(fraction);
    if (!residual) return std::nullopt;
    // A retry runs the primary from its start. No position of the residual has been claimed, so
    // the watermark so far holds for it.
    RestrictionState primary_state = current_->initial_state;
    primary_state.is_final |= fraction == 0;
    return Halves{EncodeRoot(*current_, tracker.restriction(), primary_state),
                  EncodeRoot(*current_, *residual, current_->StateNow())};
  }

  static EncodedRoot EncodeRoot(const Current& current, const Restriction& restriction,
                                const RestrictionState& state) {
    ByteWriter out;
    joist::Encode(WithSize(current.element, restriction, state), out);
    return {out.Release(), current.info, state.estimate.watermark};
  }

  OperatorContext& context_;
  std::mutex mutex_;            // Taken before a tracker's.
  Current* current_ = nullptr;  // Guarded by mutex_.
};

// For Registered<>.
template <typename Spec>
struct SplittableFunction {
  using Fields = typename Spec::Fields;
  using Fn = typename Spec::Fn;
  using In = typename Spec::In;
  using Restriction = RestrictionOf<Fn, In>;

  static std::unique_ptr<Operator> Make(Phase phase, Fields fields, OperatorContext& context) {
    Fn& fn = std::get<0>(fields);
    switch (phase) {
      case Phase::kPairWithRestriction:
        return MakeParDo<In>(PairWithRestriction<Fn, In, Restriction>{std::move(fn)}, context);
      case Phase::kSplitAndSize:
        return MakeParDo<Restricted<In, Restriction>>(
            SplitAndSize<Fn, In, Restriction>{std::move(fn)}, context);
      case Phase::kTruncateSized:
        return MakeParDo<Sized<In, Restriction>>(TruncateSized<Fn, In, Restriction>{std::move(fn)},
                                                 context);
      case Phase::kProcessSized:
        return std::make_unique<SplittableOperator<Spec, Restriction>>(std::move(fields), context);
      default:
        return nullptr;
    }
  }
};

}  // namespace joist::internal
