#include "joist/transforms/external.h"

#include <map>
#include <set>

#include <absl/strings/str_join.h>

#include "expansion/components.h"
#include "expansion/configuration.h"
#include "expansion/expansion_client.h"
#include "expansion/foreign_output.h"
#include "joist/harness/coder_match.h"
#include "joist/model/artifacts.h"
#include "joist/model/format.h"
#include "joist/model/proto_conversion.h"
#include "joist/model/status.h"
#include "joist/model/utf8.h"
#include "submit/coder_table.h"
#include "submit/streaming_protos.h"

namespace joist::internal {
namespace {

using Expansion = expansion_pb::ExpansionResponse;

// Empty if the expansion has no such output.
std::string FindOutput(const Expansion& expansion, const std::string& tag) {
  const auto& outputs = expansion.transform().outputs();
  if (tag.empty() && outputs.size() == 1) return outputs.begin()->second;
  const auto output = outputs.find(tag.empty() ? "output" : tag);
  return output == outputs.end() ? "" : output->second;
}

absl::Status NoSuchOutput(const Expansion& expansion, const std::string& tag) {
  std::set<std::string> tags;
  for (const auto& [other, id] : expansion.transform().outputs()) tags.insert(other);
  return absl::NotFoundError(Format("it has no output '{}', only: {}. Name one with WithOutputs",
                                    tag.empty() ? "output" : tag,
                                    tags.empty() ? "none" : absl::StrJoin(tags, ", ")));
}

// Fills in the current transform. Its name is unique, and so serves as the prefix of all new ids.
class ExternalExpander {
 public:
  ExternalExpander(Graph& graph, const ExternalCall& call)
      : graph_(graph),
        call_(call),
        client_(call.service, call.timeout),
        prefix_(graph.current().name + "/"),
        coders_(*request_.mutable_components(), prefix_) {}

  absl::StatusOr<std::vector<CollectionRef>> Run() {
    request_.set_namespace_(prefix_);
    request_.mutable_transform()->set_unique_name(graph_.current().name);
    for (const auto& [tag, input] : call_.inputs) JOIST_RETURN_IF_ERROR(AddInput(tag, input));
    JOIST_ASSIGN_OR_RETURN(*request_.mutable_transform()->mutable_spec(), Spec());

    JOIST_ASSIGN_OR_RETURN(Expansion expansion, Expand());
    JOIST_RETURN_IF_ERROR(TrimExpansion(expansion));
    std::vector<CollectionRef> outputs;
    for (const ExternalCall::Output& wanted : call_.outputs) {
      JOIST_ASSIGN_OR_RETURN(outputs.emplace_back(), TakeOutput(wanted, expansion));
    }
    JOIST_RETURN_IF_ERROR(DeferArtifacts(call_.service, *expansion.mutable_components()));
    graph_.current().urn = kExpansionNode;
    graph_.current().function = expansion.SerializeAsString();
    return outputs;
  }

 private:
  absl::Status AddInput(const std::string& tag, const CollectionRef& input) {
    if (input.graph.get() != &graph_) {
      return absl::InvalidArgumentError(Format("its input '{}' belongs to another Pipeline", tag));
    }
    if (graph_.WindowingOf(input).urn.empty()) {
      return absl::InvalidArgumentError(
          Format("its input '{}' has a window function that only C++ can run. Put it into global, "
                 "fixed, sliding or session windows first",
                 tag));
    }
    const std::string& id = graph_.collections()[input.id].name;
    if (!request_.mutable_transform()->mutable_inputs()->insert({ToValidUtf8(tag), id}).second) {
      return absl::InvalidArgumentError(Format("two of its inputs have the tag '{}'", tag));
    }
    // Unlike those of a C++ transform, these inputs need not be in the same windows.
    graph_.current().inputs.push_back(input.id);
    if (known_.emplace(id, input).second) DescribeInput(input);
    return absl::OkStatus();
  }

  // Services expect each collection to have a producer, so it gets an Impulse in place of its own.
  void DescribeInput(const CollectionRef& input) {
    const CollectionNode& node = graph_.collections()[input.id];
    const std::string stand_in = Format("{}input{}", prefix_, input.id);
    pipeline_pb::Components& components = *request_.mutable_components();
    (*components.mutable_windowing_strategies())[stand_in] =
        ToProto(graph_.WindowingOf(input), coders_);
    (*components.mutable_pcollections())[node.name] = ToProto(node, stand_in, coders_);
    pipeline_pb::PTransform& producer = (*components.mutable_transforms())[stand_in];
    producer.set_unique_name(stand_in);
    producer.mutable_spec()->set_urn(urn::kImpulse);
    (*producer.mutable_outputs())["out"] = node.name;
  }

  absl::StatusOr<pipeline_pb::FunctionSpec> Spec() {
    std::optional<pipeline_pb::Schema> published;
    if (call_.transform.kind == ForeignCall::Kind::kSchema) {
      JOIST_ASSIGN_OR_RETURN(published, client_.Discover(call_.transform.name));
    }
    return SpecOf(call_.transform, published ? &*published : nullptr);
  }

  // Python pickles an output whose type it cannot infer, unless it is asked for a coder. But it
  // then takes that on trust, so it is asked only where its own choice will not do.
  absl::StatusOr<Expansion> Expand() {
    JOIST_ASSIGN_OR_RETURN(Expansion expansion, client_.Expand(request_));
    const auto& outputs = expansion.transform().outputs();
    if (call_.outputs.size() != 1 || outputs.size() != 1) return expansion;
    if (!IsOpaque(expansion.components(), outputs.begin()->second)) return expansion;

    (*request_.mutable_output_coder_requests())[outputs.begin()->first] =
        coders_.Add(call_.outputs.front().coder);
    absl::StatusOr<Expansion> typed = client_.Expand(request_);
    return typed.ok() ? *std::move(typed) : expansion;
  }

  static bool IsOpaque(const pipeline_pb::Components& components, const std::string& id) {
    const auto collection = components.pcollections().find(id);
    if (collection == components.pcollections().end()) return false;
    const auto coder = CoderFromProto(components.coders(), collection->second.coder_id());
    return coder.ok() && HasPickledPart(*coder);
  }

  static bool HasPickledPart(const CoderSpec& coder) {
    return coder.urn == "beam:coder:pickled_python:v1" ||
           std::ranges::any_of(coder.components, HasPickledPart);
  }

  absl::StatusOr<CollectionRef> TakeOutput(const ExternalCall::Output& wanted,
                                           Expansion& expansion) {
    const std::string id = FindOutput(expansion, wanted.tag);
    if (id.empty()) return NoSuchOutput(expansion, wanted.tag);
    absl::StatusOr<CollectionRef> output = Import(id, wanted.coder, expansion);
    if (output.ok()) return output;
    return absl::InvalidArgumentError(Format("C++ cannot read its output{}: {}",
                                             wanted.tag.empty() ? "" : Format(" '{}'", wanted.tag),
                                             ToStd(output.status().message())));
  }

  // A transform may return one of its inputs, or one collection under two tags.
  absl::StatusOr<CollectionRef> Import(const std::string& id, const CoderSpec& native,
                                       Expansion& expansion) {
    if (const auto known = known_.find(id); known != known_.end()) {
      JOIST_RETURN_IF_ERROR(CheckReadable(graph_.collections()[known->second.id].coder, native));
      return known->second;
    }
    JOIST_ASSIGN_OR_RETURN(CollectionRef output,
                           AddForeignOutput(graph_, expansion.components(), id, native));
    const std::string& name = graph_.collections()[output.id].name;
    RenameCollection(id, name, expansion);
    known_.emplace(name, output);
    return output;
  }

  Graph& graph_;
  const ExternalCall& call_;
  ExpansionClient client_;
  const std::string prefix_;
  expansion_pb::ExpansionRequest request_;
  CoderTable coders_;
  std::map<std::string, CollectionRef> known_;  // The expansion's collections that the graph has.
};

}  // namespace

std::vector<CollectionRef> ExpandExternal(Graph& graph, const ExternalCall& call) {
  // A pipeline that will not run waits for no more services.
  absl::Status failure;
  if (!graph.FindError(/*run_checks=*/false)) {
    const Graph::Scope scope(graph, "Expansion", /*is_built_in=*/true, {});
    absl::StatusOr<std::vector<CollectionRef>> outputs = ExternalExpander(graph, call).Run();
    if (outputs.ok()) return *std::move(outputs);
    failure = outputs.status();
  }
  if (!failure.ok()) graph.Refuse(std::string(failure.message()));
  std::vector<CollectionRef> stand_ins;
  for (const ExternalCall::Output& each : call.outputs) {
    stand_ins.push_back(graph.AddOutput(each.coder));
  }
  return stand_ins;
}

}  // namespace joist::internal
