// Writes portable pipelines as an SDK would, and looks into the plans made from them.
#pragma once

#include <string>
#include <vector>

#include "beam/fn_api.pb.h"
#include "beam/runner_api.pb.h"
#include "graph.h"
#include "joist/model/protos.h"
#include "joist/model/urns.h"
#include "joist/plan/planner.h"

namespace joist::internal {

using Names = std::vector<std::string>;

inline const CoderSpec kBytes{.urn = urn::kBytesCoder};
inline const CoderSpec kText{.urn = urn::kStringCoder};
inline const CoderSpec kNumber{.urn = urn::kVarintCoder};
inline const CoderSpec kOpaque{.urn = "sdk:coder:pickle", .payload = "state"};
inline const CoderSpec kPairs{.urn = urn::kKvCoder, .components = {kText, kNumber}};
inline const CoderSpec kGlobal{.urn = urn::kGlobalWindowCoder};
inline const CoderSpec kInterval{.urn = urn::kIntervalWindowCoder};

CoderSpec Prefixed(const CoderSpec& coder);

// A transform's name is also its id, and the id of its output, which each method returns. Outputs
// have the windows of the first input. SDK transforms run in the environment "sdk".
class PipelineBuilder {
 public:
  PipelineBuilder();

  std::string Impulse(const std::string& name);
  std::string Map(const std::string& name, const std::string& input,
                  const CoderSpec& output = kPairs, const Names& side_inputs = {});
  std::string Stateful(const std::string& name, const std::string& input);
  std::string Splittable(const std::string& name, const std::string& input,
                         const Names& side_inputs = {});
  std::string Flatten(const std::string& name, const Names& inputs,
                      const CoderSpec& output = kPairs);
  std::string Group(const std::string& name, const std::string& input);
  std::string Reshuffle(const std::string& name, const std::string& input);
  std::string TestStream(const std::string& name, const pipeline_pb::TestStreamPayload& payload,
                         const CoderSpec& output);

  // A composite of NAME/Group and NAME/Combine, with opaque accumulators.
  std::string CombinePerKey(const std::string& name, const std::string& input);

  // The output gets a windowing strategy of its own, with the same id.
  std::string Window(const std::string& name, const std::string& input, const CoderSpec& window);

  // An Impulse and a Map.
  std::string Source(const std::string& name, const CoderSpec& output = kPairs);

  std::string Leaf(const std::string& name, const std::string& transform_urn, const Names& inputs,
                   const CoderSpec& output);

  // Makes the last `children` root transforms the parts of a new one.
  pipeline_pb::PTransform& Enclose(const std::string& name, const std::string& transform_urn,
                                   int children);

  template <typename Edit>
  void EditParDo(const std::string& name, Edit&& edit) {
    pipeline_pb::ParDoPayload payload;
    payload.ParseFromString(transform(name).spec().payload());
    edit(payload);
    transform(name).mutable_spec()->set_payload(payload.SerializeAsString());
  }

  void MoveTo(const std::string& environment_id, const std::string& name);
  std::string CoderId(const CoderSpec& coder);
  CoderSpec CoderOf(const std::string& collection_id);

  pipeline_pb::Components& components() { return *pipeline.mutable_components(); }
  pipeline_pb::PTransform& transform(const std::string& id);
  pipeline_pb::PCollection& collection(const std::string& id);
  pipeline_pb::WindowingStrategy& strategy(const std::string& id);
  pipeline_pb::Environment& environment(const std::string& id);

  // These fail the test if the pipeline is refused.
  PlanGraph ToGraph() const;
  Plan ToPlan(Optimization optimization = Optimization::kFull) const;

  pipeline_pb::Pipeline pipeline;
};

// The running example of the FlumeJava paper. Each input and output is one Map.
PipelineBuilder FlumeJavaExample();

// These fail the test unless there is exactly one.
const Node& NodeNamed(const PlanGraph& graph, const std::string& name);
const Stage& StageRunning(const Plan& plan, const std::string& name);

fn_pb::ProcessBundleDescriptor DescriptorOf(const std::optional<SdkProgram>& program);
CoderSpec CoderIn(const fn_pb::ProcessBundleDescriptor& descriptor, const std::string& id);
ValueCoders PortCoders(const fn_pb::ProcessBundleDescriptor& descriptor, const std::string& port);

}  // namespace joist::internal
