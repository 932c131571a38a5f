// An input is a serialized Pipeline. It is refused as an invalid argument, or else it gives, at
// every level of optimization, a plan that keeps the promises of plan.h.

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "beam/fn_api.pb.h"
#include "beam/runner_api.pb.h"
#include "joist/model/check.h"
#include "joist/model/layout.h"
#include "joist/model/protos.h"
#include "joist/model/urns.h"
#include "joist/plan/explain.h"
#include "joist/plan/planner.h"

namespace joist::internal {
namespace {

// A harness is given nothing but the descriptor, so all that it names must be in it.
void CheckProgram(const Plan& plan, const std::optional<SdkProgram>& program) {
  if (!program) return;
  JOIST_CHECK(plan.environments.contains(program->environment_id), "an environment is missing");
  fn_pb::ProcessBundleDescriptor descriptor;
  JOIST_CHECK(descriptor.ParseFromString(program->descriptor), "a descriptor is malformed");
  JOIST_CHECK(descriptor.transforms().contains(program->source_id), "a source is missing");
  for (const auto& [id, transform] : descriptor.transforms()) {
    for (const auto* ports : {&transform.inputs(), &transform.outputs()}) {
      for (const auto& [tag, collection] : *ports) {
        JOIST_CHECK(descriptor.pcollections().contains(collection), "a collection is missing");
      }
    }
  }
  for (const auto& [id, collection] : descriptor.pcollections()) {
    JOIST_CHECK(descriptor.coders().contains(collection.coder_id()) &&
                    descriptor.windowing_strategies().contains(collection.windowing_strategy_id()),
                "a collection lacks its coder or its windows");
  }
}

void CheckEdges(const Plan& plan, const Stage& stage) {
  for (const StageOutput& output : stage.outputs) {
    for (const Destination& to : output.destinations) {
      JOIST_CHECK(to.stage > stage.id, "a stage comes before one that feeds it");
      const Stage& reader = plan.stages.at(to.stage);
      const ValueCoders& read =
          to.side_input ? reader.side_inputs.at(*to.side_input).coders : reader.input;
      JOIST_CHECK(read == output.coders, "the ends of an edge have different coders");
    }
  }
}

// Returns whether the values have keys.
bool CheckReadable(const ValueCoders& coders) {
  const absl::StatusOr<WindowedValueLayout> layout = WindowedValueLayout::For(coders);
  JOIST_CHECK(layout.ok(), layout.status().ToString());
  return layout->is_key_value();
}

void CheckInputs(const Stage& stage) {
  JOIST_CHECK(CheckReadable(stage.input) || !stage.is_keyed(), "a keyed stage gets no keys");
  for (const SideInput& side : stage.side_inputs) {
    JOIST_CHECK(CheckReadable(side.coders) || !side.is_multimap, "a multimap gets no keys");
  }
  if (stage.windowing.accumulation == Windowing::Accumulation::kRetracting) {
    const CoderSpec& change = stage.input.element.components.at(1);
    JOIST_CHECK(change.urn == urn::kKvCoder && change.components.at(1).urn == urn::kBoolCoder,
                "a grouping of changes gets other values");
  }
}

void CheckPlan(const Plan& plan) {
  std::set<std::string> names;
  for (const Stage& stage : plan.stages) {
    JOIST_CHECK(stage.id == names.size() && names.insert(stage.name).second,
                "stages are not told apart");
    CheckEdges(plan, stage);
    CheckInputs(stage);
    CheckProgram(plan, stage.program);
    CheckProgram(plan, stage.drain_program);
    CheckProgram(plan, stage.merge_windows);
    for (const SideInput& side : stage.side_inputs) CheckProgram(plan, side.mapping.program);
    if (!stage.program) continue;
    JOIST_CHECK(stage.program->sink_ids.size() == stage.outputs.size() &&
                    stage.program->timers.size() == stage.timer_families.size(),
                "a program's endpoints are not its stage's");
  }
}

// `choice` picks one level and one format, since planning takes far longer than a refusal.
void CheckPipeline(const pipeline_pb::Pipeline& pipeline, size_t choice) {
  const absl::Status verdict = ValidatePipeline(pipeline);
  JOIST_CHECK(verdict.ok() || absl::IsInvalidArgument(verdict), verdict.ToString());
  if (!verdict.ok()) return;
  const absl::StatusOr<Plan> plan = MakePlan(pipeline, static_cast<Optimization>(choice % 3));
  JOIST_CHECK(plan.ok(), "a valid pipeline has no plan: " + plan.status().ToString());
  CheckPlan(*plan);
  JOIST_CHECK(!Explain(pipeline, *plan, static_cast<ExplainFormat>(choice / 3 % 3)).empty(),
              "a plan has no explanation");
}

}  // namespace
}  // namespace joist::internal

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const google::protobuf::LogSilencer silencer;  // It logs each string that is not UTF-8.
  joist::internal::pipeline_pb::Pipeline pipeline;
  if (pipeline.ParseFromArray(data, static_cast<int>(size))) {
    joist::internal::CheckPipeline(pipeline, size);
  }
  return 0;
}
