// An unbounded collection whose elements, watermark and clock follow a script:
//
//   pipeline | TestStream<int>().Add(t1, {1, 2}).AdvanceWatermark(t2).Add(t0, {3});
//
// The job does all that it can before each step. After the last, the watermark moves to the end.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "joist/pcollection.h"
#include "joist/transforms/pardo.h"

namespace joist {
namespace internal {

// Runners read a script's elements in the outer context, in which only bytes need no conversion.
template <typename T>
struct DecodeScripted {
  T operator()(const Bytes& encoded) const {
    ByteReader in(encoded.data);
    return joist::Decode<T>(in);
  }
};

class PlayScript : public BuiltIn {
 public:
  explicit PlayScript(std::vector<ScriptStep> steps) : BuiltIn("Play"), steps_(std::move(steps)) {}

  PCollection<Bytes> Expand(const PBegin& begin) const;

 private:
  std::vector<ScriptStep> steps_;
};

}  // namespace internal

template <typename T>
class TestStream : public internal::BuiltIn {
 public:
  TestStream() : BuiltIn("TestStream") {}

  // One step, of elements that each have their own timestamp.
  TestStream& Add(const std::vector<std::pair<Timestamp, T>>& elements) {
    internal::ScriptStep& step = steps_.emplace_back();
    for (const auto& [time, element] : elements) {
      ByteWriter out;
      joist::Encode(element, out);
      step.elements.emplace_back(time, out.Release());
    }
    return *this;
  }

  TestStream& Add(Timestamp time, const std::vector<T>& elements) {
    std::vector<std::pair<Timestamp, T>> timed;
    timed.reserve(elements.size());
    for (const T& element : elements) timed.emplace_back(time, element);
    return Add(timed);
  }

  TestStream& AdvanceWatermark(Timestamp to) {
    steps_.push_back({.watermark = to});
    return *this;
  }

  TestStream& AdvanceProcessingTime(Duration by) {
    steps_.push_back({.processing_time = by});
    return *this;
  }

  PCollection<T> Expand(const PBegin& begin) const {
    return begin | internal::PlayScript(steps_) |
           Named("Decode", Map(internal::DecodeScripted<T>()));
  }

 private:
  std::vector<internal::ScriptStep> steps_;
};

}  // namespace joist
