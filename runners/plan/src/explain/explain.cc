#include "joist/plan/explain.h"

#include "explain/explanation.h"
#include "joist/model/check.h"
#include "proto/read_graph.h"

namespace joist::internal {

std::string KindName(const Node& node) {
  if (node.restriction_coder) return "splittable pardo";
  if (node.kind == Node::Kind::kDeduplicate) return "deduplicate";
  if (node.is_stateful) return "stateful pardo";
  constexpr std::string_view kPrefix = "beam:transform:";
  constexpr std::string_view kSuffix = ":v1";
  std::string_view name = node.urn;
  if (name.starts_with(kPrefix)) name.remove_prefix(kPrefix.size());
  if (name.ends_with(kSuffix)) name.remove_suffix(kSuffix.size());
  return std::string(name);
}

std::string_view KindName(const Stage& stage) {
  switch (stage.kind) {
    case Stage::Kind::kImpulse:
      return "impulse";
    case Stage::Kind::kTestStream:
      return "test stream";
    case Stage::Kind::kSplittable:
      return "splittable";
    case Stage::Kind::kGrouping:
      return "grouping";
    case Stage::Kind::kStateful:
      return stage.deduplicates_for ? "de-duplicating" : "stateful";
    case Stage::Kind::kElementWise:
      break;
  }
  return "element-wise";
}

std::string Explain(const pipeline_pb::Pipeline& pipeline, const Plan& plan, ExplainFormat format) {
  const absl::StatusOr<PlanGraph> graph = ReadGraph(pipeline);
  JOIST_CHECK(graph.ok(), "no plan can have been made from it: " + graph.status().ToString());
  const Explanation explanation{
      .graph = *graph, .wiring = Wiring(*graph), .plan = plan, .rounds = ListRounds(plan)};
  if (format == ExplainFormat::kJson) return ToJson(explanation);
  return format == ExplainFormat::kDot ? ToDot(explanation) : ToText(explanation);
}

}  // namespace joist::internal
