// What a step was working on when it failed. Each line of these starts with a line break.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "joist/harness/batch.h"
#include "joist/harness/dofn_parameters.h"
#include "joist/harness/operator.h"

namespace joist::internal {

// `batch` is the input of a function in `phase`. Runs the element's coder, but never throws.
std::string ElementLines(const Batch& batch, size_t index, Phase phase);

struct TimerCall {
  const CoderSpec& key_coder;
  std::string_view key;
  const ElementInfo& info;
  const FiredTimer& timer;
};

std::string TimerLines(const TimerCall& call);

}  // namespace joist::internal
