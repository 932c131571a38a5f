// Stands in for the kernel around a keyed step. Keys are strings and values are integers.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "catch.h"
#include "joist/model/bytes.h"
#include "joist/model/window.h"
#include "joist/model/window_bytes.h"
#include "keyed/keyed_step.h"

namespace joist::internal::keyed_test {

inline constexpr int kKeyGroups = 4;

inline Timestamp At(int64_t millis) { return Timestamp::FromMillis(millis); }
inline IntervalWindow Span(int64_t start, int64_t end) { return {At(start), At(end)}; }

template <typename T>
T Checked(absl::StatusOr<T> result) {
  if (!result.ok()) FAIL(result.status().ToString());
  return *std::move(result);
}

struct Element {
  std::string key;
  int64_t value = 0;
  Timestamp time;
  std::vector<IntervalWindow> windows;  // Ignored in a stage whose window is the global one.
  bool is_retraction = false;           // Only for a retracting grouping.
};

std::string EncodeKey(std::string_view key);

// A stage over interval windows.
Stage KeyedStage(Stage::Kind kind, Windowing windowing = {});
void UseGlobalWindow(Stage& stage);

class KeyedRig : public SdkCaller {
 public:
  explicit KeyedRig(Stage stage);

  // Begins an attempt on all key groups, unless `key_groups` names some.
  std::unique_ptr<KeyedStep> Begin(const std::vector<Element>& input,
                                   std::vector<int> key_groups = {0, 1, 2, 3});
  void Commit(KeyedStep& step);

  // Runs one bundle, then others until nothing is due.
  void Send(const std::vector<Element>& input);
  void AdvanceWatermark(Timestamp watermark);
  void AdvanceClock(Timestamp now);

  // These move time without running what becomes due.
  void SetWatermark(Timestamp watermark);
  void SetClock(Timestamp now) { now_ = now; }

  // As an update does. The store stays.
  void ReplaceStage(Stage stage) { stage_ = std::move(stage); }

  size_t CountStoreEntries() const;
  bool IsStoreEmpty() const { return CountStoreEntries() == 0; }
  const Stage& stage() const { return stage_; }
  Timestamp input_watermark() const { return input_watermark_; }
  Timestamp output_watermark() const { return output_watermark_; }
  int64_t dropped_late() const { return dropped_late_; }
  int bundles() const { return bundles_; }

  absl::StatusOr<std::string> Call(const SdkProgram& program, std::string values) override;

  std::function<std::string(std::string_view)> sdk;  // Answers Call().
  std::function<bool()> should_discard;              // Asked after each attempt.

 protected:
  // Plays the worker's part in one attempt.
  virtual void Attempt(KeyedStep& step) = 0;

  // Tells the subclass that the last attempt counts.
  virtual void OnCommitted() = 0;

 private:
  void RunBundle(const std::vector<Element>& input);
  void RunDueBundles();
  std::string Encode(const Element& element) const;

  Stage stage_;
  std::unique_ptr<OrderedStore> store_;
  std::vector<KeyGroupSchedule> schedules_;
  Timestamp input_watermark_ = Timestamp::Min();
  Timestamp output_watermark_ = Timestamp::Min();
  Timestamp now_;
  int64_t dropped_late_ = 0;
  int bundles_ = 0;
};

}  // namespace joist::internal::keyed_test
