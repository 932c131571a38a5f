// For tests that run each of their pipelines on both embedded engines.
#pragma once

#include <string>

#include "catch.h"
#include "joist/pipeline.h"

namespace joist::test {

// Makes the calling test run once for each engine.
inline PipelineOptions OnEachEngine() {
  const std::string engine = GENERATE("local", "direct");
  return {.engine = engine, .parallelism = 2, .direct_seed = 1};
}

inline void CheckSucceeds(const Pipeline& pipeline) {
  const PipelineResult result = pipeline.Run();
  CAPTURE(pipeline.options().engine, result.error);
  CHECK(result.state == PipelineResult::State::kDone);
}

inline void CheckFailsWith(const Pipeline& pipeline, const std::string& text) {
  const PipelineResult result = pipeline.Run();
  CAPTURE(pipeline.options().engine);
  CHECK(result.state == PipelineResult::State::kFailed);
  CHECK_THAT(result.error, HasText(text));
}

}  // namespace joist::test
