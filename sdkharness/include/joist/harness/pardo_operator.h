// The operators behind ParDo, Map, FlatMap and Filter.
#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "joist/harness/dofn_runner.h"

namespace joist::internal {

template <typename Spec>
class ParDoOperator : public DoFnRunner<Spec> {
 public:
  using In = typename Spec::In;
  using DoFnRunner<Spec>::DoFnRunner;

  std::unique_ptr<Batch> NewInputBatch() const override {
    return std::make_unique<TypedBatch<In>>();
  }

  void Consume(const Batch& batch) override {
    const Column<In>& column = TypedBatch<In>::ColumnOf(batch);
    if constexpr (kIsPlainMap) {
      const ElementInfo unused;
      const auto map = [&](size_t index, const auto& put) {
        this->MarkElement(index);
        const auto& element = ElementAt(column, index);
        put(this->Call(element, unused), column.TextAt(index));
      };
      this->template output<0>().EmitOneForEach(batch, batch.window_rule(), map);
    } else {
      batch.ForEachRun([&](const ElementInfo& info, size_t begin, size_t end) {
        this->SetInfo(info);
        for (size_t i = begin; i < end; ++i) Process(column, i, info);
      });
      this->Flush();
    }
  }

 protected:
  [[gnu::always_inline]] void Process(const Column<In>& column, size_t index,
                                      const ElementInfo& info) {
    this->MarkElement(index);
    if constexpr (kHasTextView<In>) {
      this->ForEachOutput([&](auto& output) { output.Lend(column.TextAt(index)); });
    }
    // The element outlives the call's result, which may refer to it.
    const auto& element = ElementAt(column, index);
    if constexpr (Spec::kShape == Shape::kProcess) {
      this->Call(element, info);
    } else if constexpr (Spec::kShape == Shape::kMap) {
      EmitResult(this->template output<0>(), this->Call(element, info));
    } else if constexpr (Spec::kShape == Shape::kFlatMap) {
      for (const auto& item : this->Call(element, info)) {
        EmitResult(this->template output<0>(), item);
      }
    } else if (this->Call(element, info)) {
      this->template output<0>()(column.ViewAt(index));
    }
  }

 private:
  // It sees only its element, so it is called once however many windows that is in.
  static constexpr bool kIsPlainMap = Spec::kShape == Shape::kMap && Spec::Traits::kRoles.empty() &&
                                      !requires { &Spec::Fn::FinishBundle; };

  static decltype(auto) ElementAt(const Column<In>& column, size_t index) {
    if constexpr (Spec::Traits::kTakesView) {
      return column.ViewAt(index);
    } else {
      return column.Get(index);
    }
  }
};

// Sends an element whose function throws to a last, extra output, and takes back what the function
// had emitted for it.
template <typename Spec>
class DeadLetterOperator final : public ParDoOperator<Spec> {
 public:
  using In = typename Spec::In;

  DeadLetterOperator(typename Spec::Fields fields, OperatorContext& context)
      : ParDoOperator<Spec>(std::move(fields), context), held_(ParDoOperator<Spec>::outlets()) {
    for (Outlet* outlet : held_) outlet->set_holding(true);
    sizes_before_.resize(held_.size());
  }

  std::vector<Outlet*> outlets() override {
    std::vector<Outlet*> outlets = held_;
    outlets.push_back(&dead_letters_.outlet());
    return outlets;
  }

  void Consume(const Batch& batch) override {
    const Column<In>& column = TypedBatch<In>::ColumnOf(batch);
    batch.ForEachRun([&](const ElementInfo& info, size_t begin, size_t end) {
      this->SetInfo(info);
      dead_letters_.SetInfo(info);
      for (size_t i = begin; i < end; ++i) {
        TryProcess(column, i, info);
        this->ForEachOutput([](auto& output) { output.FlushIfLarge(); });
      }
    });
    this->Flush();
    dead_letters_.Flush();
  }

 private:
  void TryProcess(const Column<In>& column, size_t index, const ElementInfo& info) {
    for (size_t i = 0; i < held_.size(); ++i) sizes_before_[i] = held_[i]->batch().size();
    std::string error;
    try {
      return this->Process(column, index, info);
    } catch (const HarnessError&) {
      throw;  // Not the element's fault, so the bundle is retried.
    } catch (const std::exception& exception) {
      error = exception.what();
    } catch (...) {
      error = "an exception that is not a std::exception";
    }
    for (size_t i = 0; i < held_.size(); ++i) held_[i]->batch().Truncate(sizes_before_[i]);
    this->SetInfo(info);
    dead_letters_({column.Get(index), std::move(error)});
  }

  std::vector<Outlet*> held_;
  std::vector<size_t> sizes_before_;
  Output<DeadLetter<In>> dead_letters_;
};

// For Registered<>.
template <template <typename> class Op, typename Spec>
struct ParDoFunction {
  using Fields = typename Spec::Fields;

  static std::unique_ptr<Operator> Make(Phase phase, Fields fields, OperatorContext& context) {
    if (phase != Phase::kProcess) return nullptr;
    return std::make_unique<Op<Spec>>(std::move(fields), context);
  }
};

// An operator for one of the harness's own functions, which has no side inputs.
template <typename In, Shape kShape = Shape::kProcess, typename Fn>
std::unique_ptr<Operator> MakeParDo(Fn fn, OperatorContext& context) {
  using Spec = DoFnSpec<kShape, In, Fn>;
  return std::make_unique<ParDoOperator<Spec>>(typename Spec::Fields(std::move(fn)), context);
}

}  // namespace joist::internal
