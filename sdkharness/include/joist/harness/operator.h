// One transform of a bundle, and what the harness offers it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "joist/harness/batch.h"
#include "joist/harness/element_info.h"
#include "joist/harness/outlet.h"

namespace joist {
struct FiredTimer;
}

namespace joist::internal {

struct CellSpec;
class KeyedState;

// A failure of the harness, the runner or a side input, as opposed to one of the user's function.
class HarnessError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Whole encoded elements from the runner. An empty `continuation` ends the read.
struct EncodedPage {
  std::string data;
  std::string continuation;
};

// Reads one side input of one transform, during a bundle.
class SideInputReader {
 public:
  virtual ~SideInputReader() = default;

  // Equal tokens promise equal contents. An empty one promises nothing beyond this bundle.
  virtual std::string CacheToken() const = 0;

  // The encoded window of the side input that a window of the main input reads.
  virtual std::string WindowFor(const IntervalWindow& main) const = 0;

  virtual EncodedPage ReadElements(const std::string& window, const std::string& continuation) = 0;
  virtual EncodedPage ReadKeys(const std::string& window, const std::string& continuation) = 0;
  virtual EncodedPage ReadValues(const std::string& window, const std::string& key,
                                 const std::string& continuation) = 0;
};

// An encoded input of a splittable DoFn's process step.
struct EncodedRoot {
  std::string element;
  ElementInfo info;
  Timestamp watermark = Timestamp::Min();
};

// Outlives its operator.
class OperatorContext {
 public:
  virtual ~OperatorContext() = default;

  // `element` is the coder in which the operator wants to read it.
  virtual SideInputReader& OpenSideInput(size_t index, const CoderSpec& element) = 0;

  virtual KeyedState& OpenKeyedState(const CoderSpec& key, std::vector<CellSpec> cells) = 0;

  // Runs `callback` once the current bundle's output is committed.
  virtual void AfterCommit(std::function<void()> callback) = 0;

  // Hands the rest of an element back to the runner, to be run after `delay`.
  virtual void Defer(const EncodedRoot& residual, Duration delay) = 0;
};

// The element that a splittable DoFn is working on. Thread-safe.
class SplittableElement {
 public:
  struct Progress {
    double completed = 0;
    double remaining = 0;
  };
  struct Halves {
    EncodedRoot primary;
    EncodedRoot residual;
  };

  virtual ~SplittableElement() = default;

  // Both return nothing between elements.
  virtual std::optional<Progress> GetProgress() = 0;
  virtual std::optional<Halves> TrySplit(double fraction) = 0;
};

// Reports failure by throwing. An operator that has failed is torn down and never used again.
class Operator {
 public:
  virtual ~Operator() = default;

  // An empty batch of the type that Consume() expects.
  virtual std::unique_ptr<Batch> NewInputBatch() const = 0;

  virtual std::vector<Outlet*> outlets() = 0;
  virtual SplittableElement* splittable() { return nullptr; }

  virtual void Setup() {}
  virtual void StartBundle() {}

  // The batch and its views live for this call only, so outputs are flushed before it returns.
  virtual void Consume(const Batch& batch) = 0;

  // For an operator that has opened its keyed state.
  virtual void Fire(std::string_view /*key*/, const ElementInfo& /*info*/,
                    const FiredTimer& /*timer*/) {}

  virtual void FinishBundle() {}
  virtual void Teardown() {}

  // The element of its batch that Consume() is working on, for the report of a failure.
  std::optional<size_t> marked_element() const {
    const Mark mark = mark_;
    if (mark == Mark::kNone) return std::nullopt;
    return static_cast<size_t>(mark);
  }
  void ClearMark() { mark_ = Mark::kNone; }

 protected:
  void MarkElement(size_t index) { mark_ = static_cast<Mark>(index); }

 private:
  // A type of its own, so that a store to it makes the compiler reload nothing.
  enum class Mark : uint32_t { kNone = UINT32_MAX };

  volatile Mark mark_ = Mark::kNone;  // A signal handler reads it.
};

// The roles in which a runner may ask for a user's function.
enum class Phase : uint8_t {
  kProcess,
  kPairWithRestriction,
  kSplitAndSize,
  kTruncateSized,
  kProcessSized,
  kPrecombine,
  kPrecombineIntoPacks,
  kConvertToAccumulators,
  kMergeAccumulators,
  kMergePacks,
  kExtractOutputs,
  kCombineGroupedValues,
  kMapWindows,
  kMergeWindows,
};

}  // namespace joist::internal
