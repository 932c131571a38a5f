#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "joist/pcollection.h"
#include "joist/state.h"
#include "joist/transforms/pardo.h"

namespace joist {
namespace internal {

template <typename K, typename V>
struct FillBatches {
  using Batches = Emitter<std::pair<K, std::vector<V>>>;

  void Process(const std::pair<K, V>& entry, Batches& emit) {
    const int64_t held = count.Read().value_or(0) + 1;
    values.Add(entry.second);
    if (held >= size) {
      if (max_wait) deadline.Clear();
      return Flush(entry.first, emit);
    }
    count.Write(held);
    if (held == 1 && max_wait) deadline.SetAfter(*max_wait);
  }

  void OnTimer(const K& key, Batches& emit) { Flush(key, emit); }
  void OnWindowExpiration(const K& key, Batches& emit) { Flush(key, emit); }

  void Flush(const K& key, Batches& emit) {
    if (values.IsEmpty()) return;
    emit(std::pair(key, values.Read()));
    values.Clear();
    count.Clear();
  }

  int64_t size = 1;
  std::optional<Duration> max_wait;
  BagState<V> values{"values"};
  ValueState<int64_t> count{"count"};
  ProcessingTimer deadline{"deadline"};
};

}  // namespace internal

// From PTable<K, V> to PTable<K, std::vector<V>>: the values of each key and window, `size` at a
// time. What is left when the window expires makes a smaller batch.
class GroupIntoBatches : public internal::BuiltIn {
 public:
  explicit GroupIntoBatches(int64_t size) : BuiltIn("GroupIntoBatches"), size_(size) {}

  // Also emits a batch this long, in processing time, after its first value arrived.
  GroupIntoBatches WithMaxWait(Duration wait) const {
    GroupIntoBatches copy = *this;
    copy.max_wait_ = wait;
    return copy;
  }

  template <typename T>
  auto Expand(const PCollection<T>& input) const {
    internal::CheckIsKeyed<T>();
    internal::Graph& graph = internal::Access::GraphOf(input);
    if (size_ < 1) graph.Refuse("the size of a batch must be at least 1");
    if (max_wait_ && *max_wait_ < Duration(0)) graph.Refuse("the wait cannot be negative");
    using Fill = internal::FillBatches<typename T::first_type, typename T::second_type>;
    return ParDo(Fill{size_, max_wait_}).Expand(input);
  }

 private:
  int64_t size_;
  std::optional<Duration> max_wait_;
};

}  // namespace joist
