#include "expansion/served_expansion.h"

#include <exception>
#include <set>

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include "expansion/components.h"
#include "expansion/configuration.h"
#include "expansion/foreign_output.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "submit/submission.h"

namespace joist::internal {
namespace {

using Expansion = expansion_pb::ExpansionResponse;

// Builds the transform in a graph of its own. Names are ids there, so they start with the caller's
// namespace, which is taken off the names again when the graph has been written.
class ServedExpander {
 public:
  ServedExpander(const ServedTransform& transform, const expansion_pb::ExpansionRequest& request)
      : transform_(transform), request_(request), prefix_(request.namespace_() + "/") {}

  absl::StatusOr<Expansion> Run(const pipeline_pb::Environment& environment) {
    JOIST_ASSIGN_OR_RETURN(const Configuration given, ConfigurationOf(request_.transform().spec()));
    JOIST_ASSIGN_OR_RETURN(const Configuration fitted,
                           FitTo(SchemaOf(transform_.configuration), given));
    JOIST_RETURN_IF_ERROR(AddInputs());
    JOIST_RETURN_IF_ERROR(Apply(fitted.row));
    return Write(environment);
  }

 private:
  // Each SDK has its own tag for an only input.
  absl::StatusOr<std::vector<std::string>> InputIds() const {
    const auto& given = request_.transform().inputs();
    const std::vector<std::string>& tags = transform_.input_tags;
    if (given.size() == 1 && tags.size() == 1) return std::vector{given.begin()->second};
    std::set<std::string> given_tags;
    for (const auto& [tag, id] : given) given_tags.insert(tag);
    if (given_tags != std::set(tags.begin(), tags.end())) {
      return absl::InvalidArgumentError(Format("it takes the inputs [{}], and was given [{}]",
                                               absl::StrJoin(tags, ", "),
                                               absl::StrJoin(given_tags, ", ")));
    }
    std::vector<std::string> ids;
    for (const std::string& tag : tags) ids.push_back(given.at(tag));
    return ids;
  }

  absl::Status AddInputs() {
    JOIST_ASSIGN_OR_RETURN(input_ids_, InputIds());
    for (size_t i = 0; i < input_ids_.size(); ++i) {
      const Graph::Scope scope(*graph_, "Input", /*is_built_in=*/true, {});
      const absl::StatusOr<CollectionRef> input = AddForeignOutput(
          *graph_, request_.components(), input_ids_[i], transform_.input_coders[i]);
      if (!input.ok()) {
        return absl::InvalidArgumentError(Format("C++ cannot read its input '{}': {}",
                                                 transform_.input_tags[i],
                                                 ToStd(input.status().message())));
      }
      inputs_.push_back(*input);
    }
    return absl::OkStatus();
  }

  absl::Status Apply(const std::string& configuration) {
    const Graph::Scope scope(*graph_, prefix_ + request_.transform().unique_name(),
                             /*is_built_in=*/false, {});
    root_ = graph_->current().name;
    try {
      ByteReader in(configuration);
      outputs_ = transform_.apply(in, Access::Make<PBegin>({graph_}), inputs_);
    } catch (const std::exception& error) {
      return absl::InvalidArgumentError(error.what());
    }
    const std::optional<std::string> error = graph_->FindError(/*run_checks=*/true);
    if (!error) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrReplaceAll(*error, {{"'" + prefix_, "'"}}));
  }

  absl::StatusOr<Expansion> Write(const pipeline_pb::Environment& environment) const {
    pipeline_pb::Pipeline pipeline = WriteGraph(*graph_, environment, prefix_);
    Expansion expansion;
    *expansion.mutable_requirements() = pipeline.requirements();
    expansion.mutable_requirements()->MergeFrom(request_.requirements());
    pipeline_pb::Components& components = *expansion.mutable_components();
    components = std::move(*pipeline.mutable_components());
    for (auto& [id, transform] : *components.mutable_transforms()) {
      transform.set_unique_name(std::string(absl::StripPrefix(transform.unique_name(), prefix_)));
    }

    pipeline_pb::PTransform& root = *expansion.mutable_transform();
    root.set_unique_name(request_.transform().unique_name());
    *root.mutable_subtransforms() = components.transforms().at(root_).subtransforms();
    *root.mutable_inputs() = request_.transform().inputs();
    for (size_t i = 0; i < outputs_.size(); ++i) {
      (*root.mutable_outputs())[transform_.output_tags[i]] = IdOf(outputs_[i]);
    }
    for (size_t i = 0; i < inputs_.size(); ++i) {
      RenameCollection(IdOf(inputs_[i]), input_ids_[i], expansion);
    }
    JOIST_RETURN_IF_ERROR(TrimExpansion(expansion));

    // The caller expects the descriptions of its inputs back, but not of their producers.
    pipeline_pb::Components callers = request_.components();
    callers.clear_transforms();
    callers.clear_environments();
    components.MergeFrom(callers);
    return expansion;
  }

  const std::string& IdOf(const CollectionRef& collection) const {
    return graph_->collections()[collection.id].name;
  }

  const ServedTransform& transform_;
  const expansion_pb::ExpansionRequest& request_;
  const std::string prefix_;
  const std::shared_ptr<Graph> graph_ = std::make_shared<Graph>(/*checks_keys=*/false);
  std::vector<std::string> input_ids_;  // The caller's ids for inputs_.
  std::vector<CollectionRef> inputs_;
  std::vector<CollectionRef> outputs_;
  std::string root_;
};

}  // namespace

absl::StatusOr<Expansion> ExpandServed(const ServedTransform& transform,
                                       const expansion_pb::ExpansionRequest& request,
                                       const pipeline_pb::Environment& environment) {
  return ServedExpander(transform, request).Run(environment);
}

}  // namespace joist::internal
