#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "fusion/fusion.h"

namespace joist::internal {

void FuseSiblings(std::vector<FusedStage>& stages) {
  std::map<std::pair<CollectionId, std::string>, StageId> eldest_by_source;
  for (FusedStage& stage : std::exchange(stages, {})) {
    StageId home = stages.size();
    if (stage.is_shareable) {
      home = eldest_by_source.try_emplace({stage.source, stage.environment}, home).first->second;
    }
    if (home == stages.size()) {
      stages.push_back(std::move(stage));
      continue;
    }
    FusedStage& eldest = stages[home];
    eldest.nodes.insert(eldest.nodes.end(), stage.nodes.begin(), stage.nodes.end());
    eldest.depth = std::max(eldest.depth, stage.depth);
  }
}

}  // namespace joist::internal
