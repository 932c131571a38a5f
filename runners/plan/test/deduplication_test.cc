#include "joist/model/deduplication.h"

#include <string>

#include "catch.h"
#include "pipeline_builder.h"

namespace joist::internal {
namespace {

using test::HasText;

std::string Deduplicate(PipelineBuilder& p, const std::string& input, const std::string& horizon) {
  const std::string output = p.Stateful("Once/Fallback", input);
  pipeline_pb::PTransform& composite = p.Enclose("Once", urn::kDeduplicate, 1);
  composite.mutable_spec()->set_payload(horizon);
  (*composite.mutable_inputs())["i0"] = input;
  (*composite.mutable_outputs())["i0"] = output;
  return output;
}

std::string Refusal(const PipelineBuilder& p) {
  return std::string(ValidatePipeline(p.pipeline).message());
}

TEST_CASE("the runner de-duplicates by itself, and feeds the readers in the same stage") {
  PipelineBuilder p;
  p.Map("Use", Deduplicate(p, p.Source("Read"), "60000"));

  const Plan plan = p.ToPlan();

  REQUIRE(plan.stages.size() == 2);
  const Stage& stage = plan.stages[1];
  CHECK(stage.kind == Stage::Kind::kStateful);
  CHECK(stage.deduplicates_for == Duration(60'000));
  CHECK(stage.transform_names == Names{"Once", "Use"});
  CHECK(stage.input == plan.stages[0].outputs.at(0).coders);
}

TEST_CASE("a de-duplication without ids or without a horizon is refused") {
  for (const std::string horizon : {"", "-1", "1.5", "soon", "99999999999999999999"}) {
    CAPTURE(horizon);
    PipelineBuilder p;
    Deduplicate(p, p.Source("Read"), horizon);
    CHECK_THAT(Refusal(p), HasText("'Once' has no valid horizon"));
  }
  PipelineBuilder p;
  Deduplicate(p, p.Source("Read", kText), "5");
  CHECK_THAT(Refusal(p), HasText("'Once' keeps state per key, but 'Read.out' does not hold"));
}

}  // namespace
}  // namespace joist::internal
