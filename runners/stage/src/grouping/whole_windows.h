// A fast path for the commonest grouping of a stream, in which every window fires once, at its end.
#pragma once

#include <memory>

#include <absl/status/statusor.h>

#include "joist/plan/whole_windows.h"
#include "keyed/keyed_step.h"

namespace joist::internal {

// Yields what MakeTriggeredGrouping() would, but keeps nothing per key: values are stored by
// window, and grouped when it ends. Requires FiresWholeWindows().
absl::StatusOr<std::unique_ptr<KeyedStep>> MakeWholeWindowGrouping(KeyedContext context);

}  // namespace joist::internal
