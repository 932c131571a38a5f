#include "joist/internal/graph.h"

#include <algorithm>
#include <exception>
#include <filesystem>

#include "joist/model/format.h"
#include "joist/model/retractions.h"
#include "joist/model/utf8.h"

namespace joist::internal {
namespace {

// After a grouping, a pane that has fired should flow on without waiting all over again.
Trigger Continuation(Trigger trigger) {
  if (trigger.kind == Trigger::Kind::kElementCount) trigger.element_count = 1;
  if (trigger.kind == Trigger::Kind::kAfterProcessingTime) {
    return {.kind = Trigger::Kind::kAfterSynchronizedProcessingTime};
  }
  for (Trigger& child : trigger.children) child = Continuation(std::move(child));
  // Downstream, the panes of several keys would step through a sequence, or end it, too soon.
  if (trigger.kind == Trigger::Kind::kAfterEach || trigger.kind == Trigger::Kind::kOrFinally) {
    trigger.kind = Trigger::Kind::kAfterAny;
    return {.kind = Trigger::Kind::kRepeat, .children = {std::move(trigger)}};
  }
  return trigger;
}

bool HaveSameWindows(const WindowingNode& a, const WindowingNode& b) {
  const bool is_same_function =
      a.urn.empty() ? a.function == b.function
                    : a.size == b.size && a.period == b.period && a.offset == b.offset;
  return a.urn == b.urn && is_same_function && a.is_merged == b.is_merged;
}

}  // namespace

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
  if (!Owns(input)) return;
  std::vector<size_t>& inputs = current().inputs;
  if (!inputs.empty() &&
      !HaveSameWindows(windowings_[collections_[inputs.front()].windowing], WindowingOf(input))) {
    Refuse("its inputs are in unlike windows. Apply the same WindowInto to each of them first");
  }
  inputs.push_back(input.id);
}

void Graph::AddSideInput(const CollectionRef& input, bool is_multimap) {
  if (!Owns(input)) return;
  current().side_inputs.push_back({input.id, is_multimap});
  const WindowingNode& side = WindowingOf(input);
  if (side.is_global() || current().inputs.empty()) return;
  if (!side.maps_windows) {
    Refuse(
        "the windows of a side input need a SideInputWindow method, which Sessions cannot have. "
        "Put the side input into fixed, sliding or global windows");
  } else if (windowings_[collections_[current().inputs.front()].windowing].is_global()) {
    Refuse(
        "its main input is in the global window, and a side input is not. Apply WindowInto to the "
        "main input, or put the side input into GlobalWindows");
  }
}

void Graph::AddCell(CellSpec cell) {
  std::vector<CellSpec>& cells = current().cells;
  const bool is_taken = std::any_of(cells.begin(), cells.end(),
                                    [&](const CellSpec& other) { return other.name == cell.name; });
  if (cell.name.empty() || is_taken) {
    Refuse(Format("each state and timer needs a name of its own, and '{}' is not one", cell.name));
  }
  cells.push_back(std::move(cell));
}

void Graph::SetOutputWindowing(WindowingNode windowing) {
  current().output_windowing = windowings_.size();
  windowings_.push_back(std::move(windowing));
}

const WindowingNode& Graph::WindowingOf(const CollectionRef& collection) const {
  return windowings_[collection.graph.get() == this ? collections_[collection.id].windowing : 0];
}

bool Graph::IsBounded(const CollectionRef& collection) const {
  return collection.graph.get() != this || collections_[collection.id].is_bounded;
}

size_t Graph::OutputWindowing() {
  const TransformNode& node = current();
  if (node.output_windowing) return *node.output_windowing;
  if (node.inputs.empty()) return 0;
  const size_t input = collections_[node.inputs.front()].windowing;
  // A runner replaces the grouping inside a Reshuffle, so that one must change nothing.
  const bool is_reshuffle =
      open_.size() > 1 && transforms_[open_[open_.size() - 2]].urn == urn::kReshuffle;
  const bool groups = node.urn == urn::kGroupByKey || node.urn == urn::kGroupChanges;
  if (!groups || is_reshuffle || input == 0) return input;

  WindowingNode grouped = windowings_[input];
  grouped.rules.trigger = Continuation(std::move(grouped.rules.trigger));
  grouped.is_merged = grouped.rules.merging != Windowing::Merging::kNone;
  SetOutputWindowing(std::move(grouped));
  return windowings_.size() - 1;
}

CollectionRef Graph::AddOutput(CoderSpec coder) {
  TransformNode& node = current();
  std::string name = node.outputs.empty() ? Format("{}.out", node.name)
                                          : Format("{}.out{}", node.name, node.outputs.size());
  node.outputs.push_back(collections_.size());
  const bool is_bounded = !node.is_unbounded &&
                          std::all_of(node.inputs.begin(), node.inputs.end(),
                                      [&](size_t input) { return collections_[input].is_bounded; });
  collections_.push_back({std::move(name), std::move(coder), OutputWindowing(), is_bounded});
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
