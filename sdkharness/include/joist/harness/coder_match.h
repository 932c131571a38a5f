#pragma once

#include <absl/status/status.h>

#include "joist/model/coder_spec.h"

namespace joist::internal {

// Whether a harness can read another SDK's values, in the coder `foreign`, as the C++ type whose
// coder is `native`. If not, the status says where the two differ.
absl::Status CheckReadable(const CoderSpec& foreign, const CoderSpec& native);

}  // namespace joist::internal
