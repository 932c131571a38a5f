#pragma once

#include <memory>

#include "bundle/bundle_spec.h"
#include "joist/harness/operator.h"

namespace joist::internal {

class Step;

// Reads through the step's bundle. `native` is the coder in which the operator wants the elements.
std::unique_ptr<SideInputReader> MakeSideInputReader(Step& step, const SideInputSpec& spec,
                                                     const CoderSpec& native);

}  // namespace joist::internal
