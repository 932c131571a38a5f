// The steps of a combiner. A CombineFn has these const methods:
//
//   Accumulator CreateAccumulator();
//   void AddInput(Accumulator& accumulator, const Input& input);
//   void MergeAccumulators(Accumulator& accumulator, const Accumulator& other);
//   Output ExtractOutput(const Accumulator& accumulator);
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "joist/harness/iterable.h"
#include "joist/harness/key_table.h"
#include "joist/harness/pardo_operator.h"

namespace joist::internal {

template <typename Fn>
using AccumulatorOf = std::decay_t<decltype(std::declval<const Fn&>().CreateAccumulator())>;

template <typename Fn>
using CombinedOf =
    Owned<decltype(std::declval<const Fn&>().ExtractOutput(std::declval<AccumulatorOf<Fn>&>()))>;

// Combines the values of each key and window within a bundle, before they are shuffled.
template <typename K, typename V, typename Fn>
class PrecombineOperator final : public Operator {
 public:
  using In = std::pair<K, V>;
  using Accumulator = AccumulatorOf<Fn>;

  explicit PrecombineOperator(Fn fn) : fn_(std::move(fn)) {}

  std::unique_ptr<Batch> NewInputBatch() const override {
    return std::make_unique<TypedBatch<In>>();
  }
  std::vector<Outlet*> outlets() override { return {&output_.outlet()}; }

  void Consume(const Batch& batch) override {
    const Column<In>& column = TypedBatch<In>::ColumnOf(batch);
    PackKeys(column, batch.size());
    batch.ForEachRun([&](const ElementInfo& info, size_t begin, size_t end) {
      KeyTable<Accumulator>& table = tables_[info.window];
      bytes_ -= std::min(bytes_, table.bytes());
      AddInputs(table, column, begin, end);
      bytes_ += table.bytes();
    });
    if (bytes_ + packer_.bytes() > kMaxBytes) EmitAll();
  }

  void FinishBundle() override { EmitAll(); }

 private:
  // The last growth may double this.
  static constexpr size_t kMaxBytes = size_t{48} << 20;
  static constexpr size_t kPrefetchDistance = 24;

  struct Probe {
    PackedKey key;
    uint64_t hash = 0;
  };

  void PackKeys(const Column<In>& column, size_t count) {
    if (probes_.size() < count + kPrefetchDistance) probes_.resize(count + kPrefetchDistance);
    Probe* const probes = probes_.data();
    for (size_t i = 0; i < count; ++i) {
      const PackedKey key = Pack(column.ViewAt(i).first);
      probes[i] = {key, key.Hash()};
    }
  }

  void AddInputs(KeyTable<Accumulator>& table, const Column<In>& column, size_t begin, size_t end) {
    const Probe* const probes = probes_.data();
    const auto create = [&] { return fn_.CreateAccumulator(); };
    for (size_t i = begin; i < std::min(end, begin + kPrefetchDistance); ++i) {
      table.Prefetch(probes[i].hash);
    }
    for (size_t i = begin; i < end; ++i) {
      table.Prefetch(probes[i + kPrefetchDistance].hash);
      const size_t keys_before = table.size();
      Accumulator& accumulator = table.FindOrAdd(probes[i].key, probes[i].hash, create);
      if constexpr (std::is_trivially_destructible_v<Accumulator>) {
        fn_.AddInput(accumulator, column.ViewAt(i).second);
      } else {
        if (table.size() == keys_before) {
          bytes_ -= std::min(bytes_, Codec<Accumulator>::HeapBytes(accumulator));
        }
        fn_.AddInput(accumulator, column.ViewAt(i).second);
        bytes_ += Codec<Accumulator>::HeapBytes(accumulator);
      }
    }
  }

  template <typename KeyView>
  PackedKey Pack(const KeyView& key) {
    if constexpr (std::is_integral_v<K>) {
      return {static_cast<uint64_t>(key), 1};
    } else if constexpr (kHasTextView<In>) {
      return packer_.PackPadded(key);
    } else if constexpr (std::is_same_v<K, std::string>) {
      return packer_.Pack(key);
    } else {
      encoded_key_.Clear();
      joist::Encode(key, encoded_key_);
      return packer_.Pack(encoded_key_.view());
    }
  }

  auto Unpack(const PackedKey& key) const {
    if constexpr (std::is_integral_v<K>) {
      return static_cast<K>(key.low);
    } else if constexpr (std::is_same_v<K, std::string>) {
      return packer_.Unpack(key);
    } else {
      ByteReader in(packer_.Unpack(key));
      return joist::Decode<K>(in);
    }
  }

  void EmitAll() {
    for (auto& [window, table] : tables_) {
      output_.SetInfo({.timestamp = window.MaxTimestamp(), .window = window});
      table.ForEach([&](const PackedKey& key, Accumulator& accumulator) {
        EmitResult(output_, std::pair(Unpack(key), std::move(accumulator)));
      });
    }
    output_.Flush();
    tables_.clear();
    packer_.Clear();
    bytes_ = 0;
  }

  const Fn fn_;
  std::map<IntervalWindow, KeyTable<Accumulator>> tables_;
  size_t bytes_ = 0;  // Of the tables and what their accumulators own.
  KeyPacker packer_;
  ByteWriter encoded_key_;
  std::vector<Probe> probes_;
  Output<std::pair<K, Accumulator>> output_;
};

// For Registered<>.
template <typename K, typename V, typename Fn>
struct CombineFunction {
  struct Fields {
    Fn fn;
    // Not where windows merge or timestamps count: a table would keep each value apart, or lose
    // them.
    bool precombines = true;
  };
  using Accumulator = AccumulatorOf<Fn>;
  using Partial = std::pair<K, Accumulator>;
  using Combined = std::pair<K, CombinedOf<Fn>>;

  struct ConvertToAccumulator {
    void Process(const std::pair<K, V>& input, Emitter<Partial>& emit) const {
      Accumulator accumulator = fn.CreateAccumulator();
      fn.AddInput(accumulator, input.second);
      emit({input.first, std::move(accumulator)});
    }
    Fn fn;
  };

  struct Merge {
    void Process(const std::pair<K, Iterable<Accumulator>>& group, Emitter<Partial>& emit) const {
      Accumulator merged = fn.CreateAccumulator();
      for (const Accumulator& part : group.second) fn.MergeAccumulators(merged, part);
      emit({group.first, std::move(merged)});
    }
    Fn fn;
  };

  struct Extract {
    void Process(ViewOf<Partial> partial, Emitter<Combined>& emit) const {
      EmitResult(emit, std::pair(partial.first, fn.ExtractOutput(partial.second)));
    }
    Fn fn;
  };

  struct CombineGroup {
    void Process(const std::pair<K, Iterable<V>>& group, Emitter<Combined>& emit) const {
      Accumulator accumulator = fn.CreateAccumulator();
      for (const V& value : group.second) fn.AddInput(accumulator, value);
      EmitResult(emit, std::pair(group.first, fn.ExtractOutput(accumulator)));
    }
    Fn fn;
  };

  static std::unique_ptr<Operator> Make(Phase phase, Fields fields, OperatorContext& context) {
    Fn& fn = fields.fn;
    if (phase == Phase::kPrecombine && !fields.precombines) phase = Phase::kConvertToAccumulators;
    switch (phase) {
      case Phase::kPrecombine:
        return std::make_unique<PrecombineOperator<K, V, Fn>>(std::move(fn));
      case Phase::kConvertToAccumulators:
        return MakeParDo<std::pair<K, V>>(ConvertToAccumulator{std::move(fn)}, context);
      case Phase::kMergeAccumulators:
        return MakeParDo<std::pair<K, Iterable<Accumulator>>>(Merge{std::move(fn)}, context);
      case Phase::kExtractOutputs:
        return MakeParDo<Partial>(Extract{std::move(fn)}, context);
      case Phase::kCombineGroupedValues:
        return MakeParDo<std::pair<K, Iterable<V>>>(CombineGroup{std::move(fn)}, context);
      default:
        return nullptr;
    }
  }
};

}  // namespace joist::internal
