#include "joist/plan/explain.h"

#include <string>

#include <nlohmann/json.hpp>

#include "catch.h"
#include "pipeline_builder.h"

namespace joist::internal {
namespace {

using nlohmann::json;
using test::HasText;

std::string Explained(const PipelineBuilder& p, ExplainFormat format) {
  return Explain(p.pipeline, p.ToPlan(), format);
}

PipelineBuilder SumWithSideInput() {
  PipelineBuilder p;
  p.Map("Scale", p.CombinePerKey("Sum", p.Source("Read")), kPairs, {"Read"});
  return p;
}

TEST_CASE("text shows the transforms, then the stages and the channels of each round") {
  CHECK(Explained(SumWithSideInput(), ExplainFormat::kText) == R"(Before: 5 transforms
  Read/Start (impulse)
  Read (pardo)
      reads Read/Start
  Sum/Group (group_by_key)
      reads Read
  Sum/Combine (combine_grouped_values)
      reads Sum/Group
  Scale (pardo)
      reads Sum/Combine
      reads Read as a side input

After: 3 stages, 1 shuffle round
  stage 0: Read/Start -> Sum/Precombine (impulse)
      runs Read/Start
      runs Read
      runs Sum/Precombine
      sends Read.out to stage 2 as a side input
      sends Sum/Precombine.out to stage 1
  stage 1: Sum/Group -> Sum/Extract (grouping)
      runs Sum/Group
      runs Sum/Merge
      runs Sum/Extract
      sends Sum/Combine.out to stage 2
  stage 2: Scale (element-wise)
      runs Scale
  round 1: 1 input channel, 1 output channel, 1 pass-through channel
      input stage 0: Read/Start -> Sum/Precombine
      output stage 1: Sum/Group -> Sum/Extract
      pass-through from stage 0: Read.out
)");
}

TEST_CASE("JSON shows the same") {
  const json document = json::parse(Explained(SumWithSideInput(), ExplainFormat::kJson));
  CHECK(document["before"]["transforms"][4] == json::parse(R"({
      "name": "Scale", "kind": "pardo", "inputs": ["Sum/Combine.out"],
      "side_inputs": ["Read.out"], "outputs": ["Scale.out"]})"));
  CHECK(document["after"]["stages"][1] == json::parse(R"({
      "id": 1, "name": "Sum/Group -> Sum/Extract", "kind": "grouping",
      "transforms": ["Sum/Group", "Sum/Merge", "Sum/Extract"],
      "outputs": [{"collection": "Sum/Combine.out",
                   "destinations": [{"stage": 2, "is_side_input": false}]}]})"));
  CHECK(document["after"]["rounds"] == json::parse(R"([{
      "number": 1, "input_channels": [0], "output_channels": [1],
      "pass_through_channels": [{"stage": 0, "collection": "Read.out"}]}])"));
}

TEST_CASE("DOT draws both graphs, with side inputs dashed") {
  CHECK_THAT(Explained(SumWithSideInput(), ExplainFormat::kDot),
             HasText("t3 -> t4;") && HasText("t1 -> t4 [style=dashed];") &&
                 HasText(R"(s0 -> s2 [label="Read.out", style=dashed];)") &&
                 HasText("round 1: 1 in, 1 out, 1 pass-through"));
}

TEST_CASE("any name survives JSON and DOT") {
  const std::string name = "say \"hi\"\n&lt; \\";
  PipelineBuilder p;
  p.transform(p.Impulse("Start")).set_unique_name(name);
  CHECK(json::parse(Explained(p, ExplainFormat::kJson))["after"]["stages"][0]["name"] == name);
  CHECK_THAT(Explained(p, ExplainFormat::kDot), HasText(R"(label="say \"hi\" &amp;lt; \\\n)"));
}

}  // namespace
}  // namespace joist::internal
