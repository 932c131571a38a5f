// Runs a function of elements on changes: the outputs for a retraction are retracted.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <tuple>
#include <type_traits>
#include <utility>

#include "joist/retracting_collection.h"
#include "joist/transforms/pardo.h"

namespace joist::internal {

// Keeps what a function emits for one element.
template <typename T>
class HeldOutputs final : public Emitter<T> {
 public:
  HeldOutputs() {
    this->outlet_.set_holding(true);
    this->outlet_.StartBundle();
  }

  void Start(const ElementInfo& info) {
    this->batch_.Clear();
    this->batch_.SetInfo(info);
  }

  // Calls visit(timestamp, value).
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    const Column<T>& column = TypedBatch<T>::ColumnOf(this->batch_);
    this->batch_.ForEachRun([&](const ElementInfo& info, size_t begin, size_t end) {
      for (size_t i = begin; i < end; ++i) visit(info.timestamp, column.Get(i));
    });
  }
};

template <Shape kShape, typename In, typename Fn>
struct OnChanges {
  using Traits = DoFnTraits<kShape, In, Fn>;

  static_assert(std::tuple_size_v<typename Traits::Outputs> == 1 &&
                    Traits::Count(Role::kEmitter) + Traits::Count(Role::kInfo) ==
                        Traits::kRoles.size() &&
                    !IsStateful<Fn>,
                "A retraction must give the outputs that its value gave, so this function may have "
                "one output and an ElementInfo, but no state. Apply ToChanges() before it.");

  using Out = std::tuple_element_t<0, typename Traits::Outputs>;
  using Element = std::conditional_t<Traits::kTakesView, ViewOf<In>, const In&>;

  void Setup() { SetUpIfDeclared(fn); }

  void StartBundle() {
    if constexpr (requires { &Fn::StartBundle; }) fn.StartBundle();
  }

  void Process(const Change<In>& change, const ElementInfo& info, Emitter<Change<Out>>& emit) {
    [[maybe_unused]] const auto changed = [&](const auto& value) {
      return Change<Out>{static_cast<Out>(value), change.is_retraction};
    };
    const Element element = change.value;
    if constexpr (kShape == Shape::kMap) {
      emit(changed(Call(element, info)));
    } else if constexpr (kShape == Shape::kFilter) {
      if (Call(element, info)) emit(change);
    } else if constexpr (kShape == Shape::kFlatMap) {
      for (const auto& item : Call(element, info)) emit(changed(item));
    } else {
      held->Start(info);
      Call(element, info);
      held->ForEach([&](Timestamp time, const Out& value) {
        if (time < info.timestamp) {
          throw std::runtime_error(
              "it moved a change back in time, where a retraction could be dropped as late. Set "
              "timestamps before WithRetractions");
        }
        emit.At(time, changed(value));
      });
    }
  }

  // What it emitted would belong to no change, so it gets no emitter.
  void FinishBundle() {
    if constexpr (requires { &Fn::FinishBundle; }) fn.FinishBundle();
  }

  void Teardown() { TearDownIfDeclared(fn); }

  template <size_t kParam>
  decltype(auto) Argument([[maybe_unused]] const ElementInfo& info) {
    if constexpr (Traits::kRoles[kParam] == Role::kEmitter) {
      return *held;
    } else {
      return info;
    }
  }

  decltype(auto) Call(const Element& element, const ElementInfo& info) {
    return [&]<size_t... kParam>(std::index_sequence<kParam...>) -> decltype(auto) {
      if constexpr (HasProcess<Fn>) {
        return fn.Process(element, this->template Argument<kParam>(info)...);
      } else {
        return fn(element, this->template Argument<kParam>(info)...);
      }
    }(std::make_index_sequence<Traits::kRoles.size()>());
  }

  Fn fn;
  Transient<HeldOutputs<Out>> held;
};

}  // namespace joist::internal
