#include "joist/internal/graph.h"

#include <exception>
#include <filesystem>

#include "joist/model/format.h"
#include "joist/model/utf8.h"

namespace joist::internal {

Graph::Scope::Scope(Graph& graph, const std::string& name, bool is_built_in,
                    std::source_location location)
    : graph_(graph) {
  const std::string file = std::filesystem::path(location.file_name()).filename();
  TransformNode node{.name = ToValidUtf8(name.empty() ? "Transform" : name),
                     .applied_at = Format("{}:{}", file, location.line()),
                     .is_built_in = is_built_in};
  const size_t index = graph.transforms_.size();
  if (graph.open_.empty()) {
    graph.roots_.push_back(index);
  } else {
    TransformNode& parent = graph.current();
    parent.children.push_back(index);
    node.name = Format("{}/{}", parent.name, node.name);
    if (parent.is_built_in) {
      node.applied_at = parent.applied_at;
      node.is_built_in = true;
    }
  }
  node.name = graph.UniqueName(node.name);
  graph.transforms_.push_back(std::move(node));
  graph.open_.push_back(index);
}

std::string Graph::UniqueName(const std::string& name) {
  std::string unique = name;
  while (!names_.insert(unique).second) unique = Format("{}#{}", name, ++repeats_[name] + 1);
  return unique;
}

bool Graph::Owns(const CollectionRef& input) {
  if (input.graph.get() == this) return true;
  Refuse("one of its inputs belongs to another Pipeline");
  return false;
}

void Graph::AddInput(const CollectionRef& input) {
  if (Owns(input)) current().inputs.push_back(input.id);
}

void Graph::AddSideInput(const CollectionRef& input, bool is_multimap) {
  if (Owns(input)) current().side_inputs.push_back({input.id, is_multimap});
}

CollectionRef Graph::AddOutput(CoderSpec coder) {
  TransformNode& node = current();
  std::string name = node.outputs.empty() ? Format("{}.out", node.name)
                                          : Format("{}.out{}", node.name, node.outputs.size());
  node.outputs.push_back(collections_.size());
  collections_.push_back({std::move(name), std::move(coder)});
  return {shared_from_this(), node.outputs.back()};
}

void Graph::Refuse(const std::string& reason) {
  if (!error_) error_ = Describe(open_.back(), reason);
}

void Graph::AddCheck(Check check) { checks_.emplace_back(open_.back(), std::move(check)); }

std::optional<std::string> Graph::FindError(bool run_checks) const {
  if (error_ || !run_checks) return error_;
  for (const auto& [transform, check] : checks_) {
    try {
      check();
    } catch (const std::exception& error) {
      return Describe(transform, error.what());
    }
  }
  return std::nullopt;
}

std::string Graph::Describe(size_t transform, const std::string& reason) const {
  const TransformNode& node = transforms_[transform];
  return Format("'{}' ({}): {}", node.name, node.applied_at, reason);
}

}  // namespace joist::internal
