// The parts of which a case's pipeline is put together:
//
//   Given("a=1@3 a=2@12") | In(Fixed(10)) | Group() | Show(kWindow)
//
// All work on one element type, so that few templates are compiled.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "joist/pcollection.h"
#include "joist/transforms/pardo.h"
#include "steps/witness.h"

namespace joist::internal::conformance {

using Row = std::pair<std::string, std::string>;  // Written "KEY=VALUE".
using Rows = PCollection<Row>;

// What a step is applied to.
struct Scene {
  const Rows& rows() const { return previous.value(); }

  PBegin pipeline;
  Witness witness;
  std::optional<Rows> previous;  // A source needs none, and ignores it.
};

class Step {
 public:
  explicit Step(std::function<Rows(const Scene&)> expand) : expand_(std::move(expand)) {}

  Rows operator()(const Scene& scene) const { return expand_(scene); }

 private:
  std::function<Rows(const Scene&)> expand_;
};

Step operator|(const Step& first, const Step& second);

// A transform from rows to rows, as a step.
template <typename Transform>
Step Apply(const Transform& transform) {
  return Step([transform](const Scene& scene) { return scene.rows() | transform; });
}

template <typename Fn>
Step Do(const Fn& fn) {
  return Apply(ParDo(fn));
}

}  // namespace joist::internal::conformance
