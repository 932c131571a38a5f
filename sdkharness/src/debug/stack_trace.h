// The calls that led to a failure. It allocates nothing, so a signal handler may use it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include <absl/functional/function_ref.h>

namespace joist::internal {

class StackTrace {
 public:
  // From the code that a signal has interrupted, for its handler. Both of these stop short of the
  // function whose frame holds `outermost`.
  static StackTrace OfSignal(const void* outermost);

  // From the code that has thrown, for as long as the exception's handler is being searched for.
  static StackTrace OfThrow(const void* outermost);

  // Writes a heading and each call, every one on a new line. Writes nothing if there are no calls.
  void Write(absl::FunctionRef<void(std::string_view)> write) const;

 private:
  class Walk;

  // A runner quotes only the last lines of a worker that has crashed.
  static constexpr size_t kMaxCalls = 16;

  std::array<uintptr_t, kMaxCalls> calls_{};
  size_t size_ = 0;
  bool is_cut_ = false;
};

}  // namespace joist::internal
