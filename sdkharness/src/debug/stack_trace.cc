#include "debug/stack_trace.h"

#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

#include <charconv>

#include <absl/debugging/symbolize.h>

namespace joist::internal {
namespace {

constexpr int kMaxNameBytes = 300;

// As addr2line wants it: from where its file was loaded, and with that file if it is a library.
void WriteAddress(const void* call, absl::FunctionRef<void(std::string_view)> write) {
  auto address = reinterpret_cast<uintptr_t>(call);
  Dl_info info{};
  link_map* file = nullptr;
  if (dladdr1(call, &info, reinterpret_cast<void**>(&file), RTLD_DL_LINKMAP) != 0) {
    address -= file->l_addr;
    const std::string_view path = file->l_name;
    write(path.substr(path.rfind('/') + 1));
    write(path.empty() ? "" : "+");
  }
  std::array<char, 2 * sizeof address> digits{};
  write("0x");
  write({digits.data(), std::to_chars(digits.begin(), digits.end(), address, 16).ptr});
}

}  // namespace

// Follows the tables by which exceptions unwind. Abseil's own walk needs frame pointers, which
// optimized programs lack.
class StackTrace::Walk {
 public:
  enum class Start : uint8_t { kAtSignal, kAtThrow };

  static StackTrace From(Start start, const void* outermost) {
    Walk walk(start, outermost);
    const auto visit = [](_Unwind_Context* frame, void* self) {
      return static_cast<Walk*>(self)->Visit(frame) ? _URC_NO_REASON : _URC_END_OF_STACK;
    };
    _Unwind_Backtrace(visit, &walk);
    return walk.trace_;
  }

 private:
  Walk(Start start, const void* outermost)
      : start_(start), outermost_(reinterpret_cast<uintptr_t>(outermost)) {}

  // False ends the walk.
  bool Visit(_Unwind_Context* frame) {
    int is_interrupted = 0;
    const uintptr_t next_instruction = _Unwind_GetIPInfo(frame, &is_interrupted);
    if (!has_started_ && !IsFirst(frame, is_interrupted != 0)) return true;
    has_started_ = true;

    if (_Unwind_GetCFA(frame) > outermost_) {
      if (trace_.size_ > 1) --trace_.size_;  // That was the function with `outermost_`.
      return false;
    }
    trace_.is_cut_ = trace_.size_ == kMaxCalls;
    if (trace_.is_cut_) return false;
    // What follows a call may belong to another line, or to another function.
    trace_.calls_[trace_.size_++] = is_interrupted != 0 ? next_instruction : next_instruction - 1;
    return true;
  }

  // The thrower has called __cxa_throw, and that _Unwind_RaiseException.
  bool IsFirst(_Unwind_Context* frame, bool is_interrupted) {
    if (start_ == Start::kAtSignal) return is_interrupted;
    const bool raises =
        _Unwind_GetRegionStart(frame) == reinterpret_cast<uintptr_t>(&_Unwind_RaiseException);
    if (raises || frames_since_raise_ > 0) ++frames_since_raise_;
    return frames_since_raise_ == 3;
  }

  const Start start_;
  const uintptr_t outermost_;
  int frames_since_raise_ = 0;
  bool has_started_ = false;
  StackTrace trace_;
};

StackTrace StackTrace::OfSignal(const void* outermost) {
  return Walk::From(Walk::Start::kAtSignal, outermost);
}

StackTrace StackTrace::OfThrow(const void* outermost) {
  return Walk::From(Walk::Start::kAtThrow, outermost);
}

void StackTrace::Write(absl::FunctionRef<void(std::string_view)> write) const {
  if (size_ > 0) write("\n  stack:");
  for (size_t i = 0; i < size_; ++i) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses as numbers.
    const auto* const call = reinterpret_cast<const void*>(calls_[i]);
    std::array<char, kMaxNameBytes> name{};
    write("\n    ");
    write(absl::Symbolize(call, name.data(), kMaxNameBytes) ? name.data() : "?");
    write(" [");
    WriteAddress(call, write);
    write("]");
  }
  if (is_cut_) write("\n    ...");
}

}  // namespace joist::internal
