// A stateful stage with a DoFn that the test writes. Like Python's harness, it fires every timer
// that it is sent.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "keyed/keyed_rig.h"

namespace joist::internal::keyed_test {

// The timer families of StatefulStage(). The last is there only on request.
enum Family : uint8_t { kEventFamily, kOtherEventFamily, kClockFamily, kExpirationFamily };

Stage StatefulStage(bool has_expiration_timer = false);

// One call of the DoFn, for an element or for a timer.
struct DoFnCall {
  void SetTimer(size_t family, Timestamp fire_time, const std::string& tag = "") const;
  void SetTimer(size_t family, Timestamp fire_time, Timestamp hold, const std::string& tag) const;
  void ClearTimer(size_t family, const std::string& tag = "") const;

  // Fills in the key and the window.
  StateRequest Address(StateRequest request) const;
  void Append(StateRequest cell, std::string data) const;
  void Clear(StateRequest cell) const;
  std::vector<std::string> ReadPages(StateRequest cell) const;
  std::string Read(StateRequest cell) const;

  KeyedStep* step = nullptr;
  std::string key;
  std::string window;
  Timestamp time;
  int64_t value = 0;  // Of an element.
  size_t timer_family = 0;
  std::string timer_tag;
};

using Outputs = std::vector<std::string>;

class StatefulRig : public KeyedRig {
 public:
  using KeyedRig::KeyedRig;

  void Output(std::string output) { attempted_.push_back(std::move(output)); }

  // What was committed since the last call, in order.
  Outputs TakeOutputs() { return std::exchange(committed_, {}); }

  std::function<void(const DoFnCall&)> process = [](const DoFnCall&) {};
  std::function<void(const DoFnCall&)> on_timer = [](const DoFnCall&) {};

 private:
  void Attempt(KeyedStep& step) override;
  void OnCommitted() override;
  void RunElement(KeyedStep& step, ByteReader& in);
  void RunTimer(KeyedStep& step, size_t family, ByteReader& in);

  Outputs attempted_;
  Outputs committed_;
};

}  // namespace joist::internal::keyed_test
