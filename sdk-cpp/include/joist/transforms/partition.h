#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "joist/pcollection.h"
#include "joist/transforms/pardo.h"

namespace joist {
namespace internal {

[[noreturn]] void ThrowNoSuchPart(int64_t part, size_t count);

// Unlike a ParDo, it learns the number of its outputs at run time.
template <typename T, typename Fn>
class PartitionOperator final : public Operator {
 public:
  struct Fields {
    size_t count = 0;
    Fn fn;
  };

  // For Registered<>.
  static std::unique_ptr<Operator> Make(Phase phase, Fields fields, OperatorContext& /*context*/) {
    if (phase != Phase::kProcess) return nullptr;
    return std::make_unique<PartitionOperator>(std::move(fields));
  }

  explicit PartitionOperator(Fields fields) : fn_(std::move(fields.fn)), parts_(fields.count) {}

  std::unique_ptr<Batch> NewInputBatch() const override {
    return std::make_unique<TypedBatch<T>>();
  }

  std::vector<Outlet*> outlets() override {
    std::vector<Outlet*> outlets;
    for (Output<T>& part : parts_) outlets.push_back(&part.outlet());
    return outlets;
  }

  void Consume(const Batch& batch) override {
    const Column<T>& column = TypedBatch<T>::ColumnOf(batch);
    batch.ForEachRun([&](const ElementInfo& info, size_t begin, size_t end) {
      for (Output<T>& part : parts_) part.SetInfo(info);
      for (size_t i = begin; i < end; ++i) {
        MarkElement(i);
        PartOf(column.Get(i))(column.ViewAt(i));
      }
    });
    for (Output<T>& part : parts_) part.Flush();
  }

 private:
  Output<T>& PartOf(const T& element) {
    const auto part = static_cast<int64_t>(fn_(element));
    if (static_cast<size_t>(part) >= parts_.size()) ThrowNoSuchPart(part, parts_.size());
    return parts_[static_cast<size_t>(part)];
  }

  Fn fn_;
  std::vector<Output<T>> parts_;
};

}  // namespace internal

// Splits a collection into a std::vector of `count`. The function gives each element's index.
template <typename Fn>
class Partition : public internal::BuiltIn {
 public:
  Partition(int count, Fn fn) : BuiltIn("Partition"), count_(count), fn_(std::move(fn)) {
    internal::CheckCanTravel<Fn>();
  }

  template <typename T>
  std::vector<PCollection<T>> Expand(const PCollection<T>& input) const {
    internal::Graph& graph = internal::Access::GraphOf(input);
    if (count_ < 1) graph.Refuse("the number of parts must be at least 1");

    std::vector<PCollection<T>> parts;
    while (std::cmp_less(parts.size(), count_)) parts.push_back(internal::AddOutput<T>(graph));
    graph.AddInput(internal::Access::RefOf(input));
    graph.current().urn = internal::urn::kParDo;
    graph.current().function =
        internal::Registered<internal::PartitionOperator<T, Fn>>::Payload({parts.size(), fn_});
    return parts;
  }

 private:
  int count_;
  Fn fn_;
};

}  // namespace joist
