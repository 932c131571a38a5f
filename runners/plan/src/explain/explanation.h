// What every format of Explain() shows.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fusion/rounds.h"
#include "graph.h"
#include "joist/plan/plan.h"

namespace joist::internal {

struct Explanation {
  // The transform of `graph` that produces a collection.
  const Node& ProducerOf(CollectionId id) const { return graph.nodes[wiring.producer[id]]; }

  const PlanGraph& graph;  // Before any rewriting.
  Wiring wiring;
  const Plan& plan;
  std::vector<Round> rounds;
};

// Short words, such as "pardo" and "grouping".
std::string KindName(const Node& node);
std::string_view KindName(const Stage& stage);

std::string ToText(const Explanation& explanation);
std::string ToJson(const Explanation& explanation);
std::string ToDot(const Explanation& explanation);

}  // namespace joist::internal
