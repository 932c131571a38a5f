// What Joist's SDK and its job server tell each other about jobs that outlive the server.
#pragma once

namespace joist::internal {

// In the metadata of the reply to Run: the job will be there again when its server restarts.
inline constexpr const char* kDurableJobKey = "joist-durable-job";

// On a ParDo: as requires_stable_input, but no requirement, so that a runner which lacks stable
// input still takes the pipeline.
inline constexpr const char* kPrefersStableInput = "joist:annotation:prefers_stable_input:v1";

}  // namespace joist::internal
