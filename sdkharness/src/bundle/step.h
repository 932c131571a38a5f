// An operator inside a bundle: who it is, what it measured, and how it fails.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>

#include "bundle/bundle_channel.h"
#include "bundle/bundle_spec.h"
#include "bundle/cached_state.h"
#include "bundle/transcoder.h"
#include "debug/stack_trace.h"
#include "debug/work_text.h"
#include "joist/harness/operator.h"
#include "runtime/metric_cells.h"

namespace joist::internal {

struct DeferredRoot {
  EncodedRoot root;
  Duration delay{0};
};

// What the steps of one bundle share. Only the atomic fields are for other threads.
struct BundleScope {
  // Records the first failure, so that user code cannot hide it by catching, and throws it.
  [[noreturn]] void Fail(const std::string& message);

  // A read whose values are converted by `transcoder`. A failure fails the bundle.
  EncodedPage ReadState(const StateRequest& request, const Transcoder& transcoder);
  std::vector<std::string> ReadSomeState(const std::vector<StateRequest>& requests);
  void WriteState(const std::vector<StateRequest>& requests);

  BundleChannel* channel = nullptr;  // Null between bundles.
  std::optional<std::string> failure;
  std::vector<std::function<void()>> finalizers;
  std::vector<DeferredRoot> residuals;
  Transcoder group_values;  // For the rest of a group that the source delivered in part.

  std::atomic<Step*> running = nullptr;
  std::atomic<bool> is_cancelled = false;
};

class Step final : public OperatorContext {
 public:
  // The step whose code this thread is in, if any. Safe in a signal handler.
  static Step* Current();

  // Both must outlive the step.
  Step(const StepSpec& spec, BundleScope& scope) : spec_(spec), scope_(scope) {}

  // Runs code of this step. An exception leaves as a HarnessError that names the step at fault.
  void Run(absl::FunctionRef<void()> code);

  void Consume(const Batch& batch);
  void Fire(const TimerCall& call);

  // These three serve the report of a failure, on the thread that is in Run().
  const void* entry_frame() const { return entry_frame_; }
  void NoteThrow() { thrown_at_ = StackTrace::OfThrow(entry_frame_); }
  std::string WorkLines();  // The element or the timer, if any.

  void set_operator(std::unique_ptr<Operator> op) { operator_ = std::move(op); }
  Operator& op() { return *operator_; }

  const StepSpec& spec() const { return spec_; }
  const std::string& id() const { return spec_.id; }
  BundleScope& scope() { return scope_; }
  MetricCells& metric_cells() { return metric_cells_; }
  CachedState* keyed_state() { return keyed_state_.get(); }  // Null unless it is stateful.

  // What the sampler has seen of it in this bundle.
  std::atomic<int64_t>& sampled_micros() { return sampled_micros_; }

  SideInputReader& OpenSideInput(size_t index, const CoderSpec& element) override;
  KeyedState& OpenKeyedState(const CoderSpec& key, std::vector<CellSpec> cells) override;
  void AfterCommit(std::function<void()> callback) override;
  void Defer(const EncodedRoot& residual, Duration delay) override;

 private:
  [[noreturn]] void FailAfterThrow(const std::string& message);

  const StepSpec& spec_;
  BundleScope& scope_;
  std::vector<std::unique_ptr<SideInputReader>> side_inputs_;
  std::unique_ptr<CachedState> keyed_state_;
  std::unique_ptr<Operator> operator_;
  MetricCells metric_cells_;
  std::atomic<int64_t> sampled_micros_ = 0;

  const void* entry_frame_ = nullptr;  // Of the innermost Run().
  const Batch* batch_ = nullptr;       // During Consume().
  const TimerCall* timer_ = nullptr;   // During Fire().
  StackTrace thrown_at_;
};

}  // namespace joist::internal
