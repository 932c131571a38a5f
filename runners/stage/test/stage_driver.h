// Runs one kernel as an engine would, on values that tests can read.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "catch.h"
#include "joist/model/bytes.h"
#include "joist/model/window.h"
#include "joist/model/window_bytes.h"
#include "joist/stage/kernel.h"

namespace joist::internal::kernel_test {

template <typename T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) FAIL(result.status().ToString());
  return *std::move(result);
}

inline void Must(const absl::Status& status) {
  if (!status.ok()) FAIL(status.ToString());
}

inline Timestamp At(int64_t millis) { return Timestamp::FromMillis(millis); }
inline IntervalWindow Span(int64_t start, int64_t end) { return {At(start), At(end)}; }

// A windowed kv(bytes, bytes).
struct Value {
  friend bool operator==(const Value&, const Value&) = default;

  std::string key;
  std::string value;
  Timestamp time;
  std::vector<IntervalWindow> windows;  // Empty for the global window.
  PaneInfo pane;
};

std::ostream& operator<<(std::ostream& out, const Value& value);

ValueCoders GlobalCoders();
ValueCoders IntervalCoders();

std::string EncodeBytes(std::string_view bytes);
std::string EncodeValues(const std::vector<Value>& values);

// Reads what precedes the element.
Value DecodeHeader(ByteReader& in, bool is_global);
std::vector<Value> DecodeValues(std::string_view bytes, bool is_global);

// By key, then value.
std::vector<Value> Sorted(std::vector<Value> values);

// Keeps count of what is stored, and of what has been read and is still held.
class CountingStore final : public BlockStore {
 public:
  struct Counts {
    size_t stored_bytes = 0;
    size_t pinned_bytes = 0;
    size_t most_pinned_bytes = 0;
    size_t largest_put = 0;
    size_t written_bytes = 0;
    int64_t reads = 0;
  };

  explicit CountingStore(size_t working_bytes) : working_bytes_(working_bytes) {}

  absl::StatusOr<std::shared_ptr<const StoredParts>> Put(std::vector<std::string> parts) override;
  size_t working_bytes() const override { return working_bytes_; }

  std::shared_ptr<const StoredParts> Find(uint64_t id) const;

  Counts counts;
  absl::Status put_status;
  absl::Status read_status;

 private:
  class Parts;

  size_t working_bytes_;
  std::vector<std::weak_ptr<const StoredParts>> by_id_;
};

class ScriptedSdk final : public SdkCaller {
 public:
  // Reads one question, and writes its answer.
  using Answer = std::function<void(ByteReader& question, ByteWriter& answer)>;

  absl::StatusOr<std::string> Call(const SdkProgram& program, std::string values) override;

  Answer answer;
};

// Stage 0 has a program, and its one output goes to stage 1.
Plan TwoStagePlan(Stage::Kind kind, const ValueCoders& coders);

// All that is left of an attempt's main input.
std::string ReadAll(Transaction& transaction);

// All the pages of one read.
std::string ReadState(Transaction& transaction, StateRequest request);

// Drives stage 0. Every record is encoded and decoded on its way to the kernel, and the test fails
// if a watermark goes back.
class StageDriver {
 public:
  explicit StageDriver(Plan plan, const KernelOptions& options = {},
                       size_t working_bytes = size_t{16} << 20);

  void Send(Event event);
  void Feed(const std::vector<Value>& values, std::optional<size_t> side_input = {});
  void AdvanceTo(Timestamp watermark, std::optional<size_t> side_input = {});

  std::shared_ptr<Bundle> TakeBundle();
  std::unique_ptr<Transaction> Begin(Bundle& bundle) { return Must(bundle.Begin(sdk)); }
  void Commit(const CommitRecord& record);

  // Commits one bundle after another while any is ready, and passes those that run the program to
  // `process`.
  void RunAll(const std::function<void(Transaction&)>& process);

  // Runs all that is ready, and returns the values that the program got.
  std::vector<Value> Drain();

  Kernel& kernel() { return *kernel_; }
  bool is_global() const { return plan.stages[0].input.window == GlobalCoders().window; }

  const Plan plan;
  CountingStore blocks;
  ScriptedSdk sdk;

  // What the kernel has asked for.
  std::vector<action::Emit> emitted;
  std::vector<Timestamp> watermarks;
  Timestamp wake_at = Timestamp::Max();
  Duration test_clock{0};
  MetricSet metrics;

 private:
  std::unique_ptr<OrderedStore> state_;
  std::unique_ptr<Kernel> kernel_;
  std::shared_ptr<Bundle> started_;
};

std::string ContentOf(const Block& block);

}  // namespace joist::internal::kernel_test
