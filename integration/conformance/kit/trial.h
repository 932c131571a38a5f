// Running one case, and judging what came of it.
#pragma once

#include "cases/cases.h"
#include "kit/verdict.h"

namespace joist::internal::conformance {

// Waits for as long as the runner takes. The witness must not have been used before.
Verdict Try(const Case& test, PipelineOptions options, const Witness& witness);

// Passes if something accepts gRPC connections there.
Verdict CheckServer(const std::string& endpoint);

}  // namespace joist::internal::conformance
