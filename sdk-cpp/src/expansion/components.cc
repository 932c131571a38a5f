#include "expansion/components.h"

#include <functional>
#include <set>
#include <vector>

#include <google/protobuf/util/message_differencer.h>

#include "joist/model/format.h"

namespace joist::internal {
namespace {

using Expansion = expansion_pb::ExpansionResponse;

template <typename Map>
void KeepOnly(const std::set<std::string>& ids, Map& map) {
  for (auto entry = map.begin(); entry != map.end();) {
    entry = ids.contains(entry->first) ? std::next(entry) : map.erase(entry);
  }
}

void ForEachTransform(Expansion& expansion,
                      const std::function<void(pipeline_pb::PTransform&)>& change) {
  change(*expansion.mutable_transform());
  for (auto& [id, transform] : *expansion.mutable_components()->mutable_transforms()) {
    change(transform);
  }
}

void ReplaceEnvironment(const std::string& from, const std::string& to, Expansion& expansion) {
  const auto replace = [&](auto& user) {
    if (user.environment_id() == from) user.set_environment_id(to);
  };
  ForEachTransform(expansion, replace);
  pipeline_pb::Components& components = *expansion.mutable_components();
  for (auto& [id, windowing] : *components.mutable_windowing_strategies()) replace(windowing);
  components.mutable_environments()->erase(from);
}

void ShareEnvironments(const pipeline_pb::Components& existing, Expansion& expansion) {
  const auto environments = expansion.components().environments();  // A copy: they change below.
  for (const auto& [new_id, environment] : environments) {
    for (const auto& [id, other] : existing.environments()) {
      if (!google::protobuf::util::MessageDifferencer::Equals(environment, other)) continue;
      ReplaceEnvironment(new_id, id, expansion);
    }
  }
}

}  // namespace

absl::Status TrimExpansion(Expansion& expansion) {
  pipeline_pb::Components& components = *expansion.mutable_components();
  std::set<std::string> inside;
  std::set<std::string> made;
  for (std::vector pending{&expansion.transform()}; !pending.empty();) {
    const pipeline_pb::PTransform& transform = *pending.back();
    pending.pop_back();
    for (const auto& [tag, collection] : transform.outputs()) made.insert(collection);
    for (const std::string& id : transform.subtransforms()) {
      if (!components.transforms().contains(id) || !inside.insert(id).second) {
        return absl::InvalidArgumentError(
            Format("the expansion lacks or repeats its transform '{}'", id));
      }
      pending.push_back(&components.transforms().at(id));
    }
  }
  for (const auto& [tag, collection] : expansion.transform().inputs()) made.erase(collection);
  KeepOnly(inside, *components.mutable_transforms());
  KeepOnly(made, *components.mutable_pcollections());
  return absl::OkStatus();
}

void RenameCollection(const std::string& from, const std::string& to, Expansion& expansion) {
  ForEachTransform(expansion, [&](pipeline_pb::PTransform& transform) {
    for (auto* const ends : {transform.mutable_inputs(), transform.mutable_outputs()}) {
      for (auto& [tag, collection] : *ends) {
        if (collection == from) collection = to;
      }
    }
  });
  auto& collections = *expansion.mutable_components()->mutable_pcollections();
  if (!collections.contains(from)) return;
  pipeline_pb::PCollection collection = collections.at(from);
  collections.erase(from);
  collections[to] = std::move(collection);
}

pipeline_pb::PTransform MergeExpansion(Expansion expansion, pipeline_pb::Components& components) {
  ShareEnvironments(components, expansion);
  components.MergeFrom(expansion.components());
  return expansion.transform();
}

}  // namespace joist::internal
