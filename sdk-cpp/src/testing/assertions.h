#pragma once

#include <optional>
#include <string>

#include "joist/internal/graph.h"
#include "joist/pipeline.h"

namespace joist::internal {

// Describes the first AssertThat of a finished job that did not report its success.
std::optional<std::string> FindUnprovenAssertion(const Graph& graph, const MetricResults& metrics);

}  // namespace joist::internal
