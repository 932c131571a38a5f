#include "web/user_graph.h"

#include <algorithm>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "joist/model/urns.h"

namespace joist::internal {
namespace {

using Transforms = std::vector<UserTransform>;

std::vector<std::string> IdsOf(const google::protobuf::Map<std::string, std::string>& ports) {
  std::vector<std::string> ids;
  for (const auto& [tag, id] : ports) ids.push_back(id);
  std::ranges::sort(ids);
  return ids;
}

// Nobody has checked the parts of a primitive, which may dangle or enclose it.
Transforms ReadTree(const pipeline_pb::Pipeline& pipeline) {
  std::vector<std::pair<const std::string*, std::optional<size_t>>> pending;
  const auto schedule = [&](const auto& ids, std::optional<size_t> parent) {
    for (auto id = ids.rbegin(); id != ids.rend(); ++id) pending.emplace_back(&*id, parent);
  };
  schedule(pipeline.root_transform_ids(), std::nullopt);

  Transforms tree;
  absl::flat_hash_set<std::string> seen;
  while (!pending.empty()) {
    const auto [id, parent] = pending.back();
    pending.pop_back();
    const auto entry = pipeline.components().transforms().find(*id);
    if (entry == pipeline.components().transforms().end() || !seen.insert(*id).second) continue;
    const pipeline_pb::PTransform& proto = entry->second;
    // Python encloses the whole pipeline in a composite that has no name but its id.
    const std::string& name = proto.unique_name().empty() ? *id : proto.unique_name();
    if (seen.size() == 1 && pending.empty() && name == *id && !proto.subtransforms().empty()) {
      schedule(proto.subtransforms(), std::nullopt);
      continue;
    }
    const auto place = proto.annotations().find(std::string(urn::kAppliedAt));
    tree.push_back({.name = name,
                    .parent = parent,
                    .applied_at = place == proto.annotations().end() ? "" : place->second,
                    .inputs = IdsOf(proto.inputs()),
                    .outputs = IdsOf(proto.outputs())});
    schedule(proto.subtransforms(), tree.size() - 1);
  }
  return tree;
}

// A step that the planner has added is named "TRANSFORM/STEP".
void AssignSteps(const Plan& plan, Transforms& tree) {
  absl::flat_hash_map<std::string, UserTransform*> by_name;
  for (UserTransform& transform : tree) by_name[transform.name] = &transform;
  for (const Stage& stage : plan.stages) {
    for (const std::string& step : stage.transform_names) {
      auto owner = by_name.find(step);
      if (owner == by_name.end()) owner = by_name.find(step.substr(0, step.rfind('/')));
      if (owner == by_name.end()) continue;
      UserTransform& transform = *owner->second;
      if (std::ranges::count(transform.steps, step) == 0) transform.steps.push_back(step);
      if (std::ranges::count(transform.stage_numbers, stage.id + 1) == 0) {
        transform.stage_numbers.push_back(stage.id + 1);
      }
    }
  }
}

// A transform has parts only if it does not run itself, and something in it does.
Transforms Prune(Transforms tree) {
  std::vector<bool> has_parts(tree.size());
  for (size_t i = tree.size(); i-- > 0;) {
    const bool runs = has_parts[i] || !tree[i].steps.empty();
    if (runs && tree[i].parent) has_parts[*tree[i].parent] = true;
    if (!tree[i].steps.empty()) has_parts[i] = false;
  }
  Transforms kept;
  std::vector<std::optional<size_t>> new_index(tree.size());
  for (size_t i = 0; i < tree.size(); ++i) {
    UserTransform& transform = tree[i];
    const std::optional<size_t> parent = transform.parent;
    if (parent && !(has_parts[*parent] && new_index[*parent])) continue;
    const bool is_empty = !has_parts[i] && transform.steps.empty() &&
                          std::ranges::includes(transform.inputs, transform.outputs);
    if (is_empty) continue;
    if (parent) transform.parent = new_index[*parent];
    new_index[i] = kept.size();
    kept.push_back(std::move(transform));
  }
  return kept;
}

}  // namespace

Transforms ListUserTransforms(const pipeline_pb::Pipeline& pipeline, const Plan& plan) {
  Transforms tree = ReadTree(pipeline);
  AssignSteps(plan, tree);
  return Prune(std::move(tree));
}

}  // namespace joist::internal
