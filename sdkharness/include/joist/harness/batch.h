// A few hundred elements on their way from one operator to the next.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "joist/harness/column.h"
#include "joist/harness/element_info.h"
#include "joist/model/coder.h"

namespace joist::internal {

// The part of a batch that does not depend on its element type.
class Batch {
 public:
  Batch() = default;
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  virtual ~Batch() = default;

  size_t size() const { return size_; }

  // Calls visit(info, begin, end) for each stretch of elements that share their ElementInfo.
  template <typename Visit>
  void ForEachRun(Visit&& visit) const {
    for (size_t i = 0; i < runs_.size(); ++i) {
      const size_t end = i + 1 < runs_.size() ? runs_[i + 1].begin : size_;
      if (runs_[i].begin < end) visit(runs_[i].info, runs_[i].begin, end);
    }
  }

  // Applies to the elements added from now on, also after Clear().
  void SetInfo(const ElementInfo& info) {
    if (runs_.back().begin == size_) {
      runs_.back().info = info;
    } else if (runs_.back().info != info) {
      runs_.push_back({size_, info});
    }
  }

  const ElementInfo& info() const { return runs_.back().info; }

  // Drops the newest elements. Call SetInfo() before adding more.
  void Truncate(size_t size) {
    while (runs_.back().begin > size) runs_.pop_back();
    size_ = size;
  }

  void Clear();

  // Makes room for `capacity` elements in all.
  void Reserve(size_t capacity);

  void AddDecoded(ByteReader& in) {
    if (size_ == capacity_) Reserve(2 * size_ + 1);
    Decode(size_++, in);
  }

  virtual CoderSpec Spec() const = 0;
  virtual void Encode(size_t index, ByteWriter& out) const = 0;

  // Whether decoding `encoded` gives element `index` back.
  virtual bool RoundTrips(size_t index, std::string_view encoded) const = 0;

 protected:
  size_t Append() { return size_++; }

 private:
  struct Run {
    size_t begin = 0;
    ElementInfo info;
  };

  virtual void Decode(size_t index, ByteReader& in) = 0;
  virtual void ResizeColumn(size_t capacity) = 0;
  virtual void ResetColumn() = 0;

  size_t size_ = 0;
  size_t capacity_ = 0;
  std::vector<Run> runs_{Run{}};
};

template <typename T>
class TypedBatch final : public Batch {
 public:
  // The harness checks the types of both ends when it connects two operators.
  static const Column<T>& ColumnOf(const Batch& batch) {
    return static_cast<const TypedBatch&>(batch).column_;
  }

  // Requires room. The value may refer to `lent`, which must outlive the batch's contents.
  template <typename Value>
  void Add(Value&& value, std::string_view lent) {
    column_.Put(size(), std::forward<Value>(value), lent);
    Append();
  }

  bool is_heavy() const { return column_.heap_bytes() >= kMaxBatchBytes; }

  CoderSpec Spec() const override { return Codec<T>::Spec(); }
  void Encode(size_t index, ByteWriter& out) const override { column_.Encode(index, out); }

  bool RoundTrips(size_t index, std::string_view encoded) const override {
    ByteReader in(encoded);
    const T copy = joist::Decode<T>(in);
    return in.ok() && in.done() && Codec<T>::Same(copy, column_.Get(index));
  }

 private:
  void Decode(size_t index, ByteReader& in) override { column_.Decode(index, in); }
  void ResizeColumn(size_t capacity) override { column_.Resize(capacity); }
  void ResetColumn() override { column_.Reset(); }

  Column<T> column_;
};

}  // namespace joist::internal
