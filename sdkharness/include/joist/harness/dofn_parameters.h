// Types that a user's function may name, beside its element, emitters and side inputs.
#pragma once

#include <functional>
#include <string>
#include <tuple>
#include <utility>

#include "joist/harness/operator.h"

namespace joist {
namespace internal {

template <typename Spec, typename Outputs>
class DoFnRunner;

}  // namespace internal

// A `BundleFinalizer&` parameter lets a function act after its output is safe, for instance to
// acknowledge messages. A callback is lost with its worker, and never runs for a failed attempt.
class BundleFinalizer {
 public:
  void AfterCommit(std::function<void()> callback) { context_->AfterCommit(std::move(callback)); }

 private:
  template <typename, typename>
  friend class internal::DoFnRunner;

  explicit BundleFinalizer(internal::OperatorContext& context) : context_(&context) {}

  internal::OperatorContext* context_;
};

// What OnTimer may take, to tell a DoFn's timers apart.
struct FiredTimer {
  std::string name;
  std::string tag;
  Timestamp time;
};

// An element whose function threw, with the exception's message.
template <typename T>
struct DeadLetter {
  T element;
  std::string error;
};

namespace internal {

template <typename Fn, typename... Values>
struct Bound {
  template <typename... Args>
  auto operator()(Args&&... args) const
      -> decltype(Fn()(std::declval<const Values&>()..., std::forward<Args>(args)...)) {
    const auto call = [&](const Values&... bound) -> decltype(auto) {
      return Fn()(bound..., std::forward<Args>(args)...);
    };
    return std::apply(call, values);
  }

  std::tuple<Values...> values;
};

}  // namespace internal
}  // namespace joist
