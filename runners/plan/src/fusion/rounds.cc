#include "fusion/rounds.h"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <set>
#include <utility>

namespace joist::internal {
namespace {

bool IsGrouping(const Stage& stage) { return stage.kind == Stage::Kind::kGrouping; }

template <typename Visit>
void ForEachReader(const Plan& plan, const Stage& stage, Visit&& visit) {
  for (const StageOutput& output : stage.outputs) {
    for (const Destination& destination : output.destinations) {
      visit(plan.stages[destination.stage], destination);
    }
  }
}

// By stage: the groupings into whose shuffle it writes.
std::vector<std::vector<StageId>> GroupingsFed(const Plan& plan) {
  std::vector<std::vector<StageId>> fed(plan.stages.size());
  for (const Stage& stage : plan.stages) {
    ForEachReader(plan, stage, [&](const Stage& reader, const Destination& destination) {
      if (IsGrouping(reader) && !destination.side_input) fed[stage.id].push_back(reader.id);
    });
  }
  return fed;
}

// By stage: the most shuffles on any path to it, its own included. Groupings of one level do not
// wait for each other.
std::vector<int> EarliestLevels(const Plan& plan) {
  std::vector<int> levels(plan.stages.size());
  for (const Stage& stage : plan.stages) {
    if (IsGrouping(stage)) ++levels[stage.id];
    ForEachReader(plan, stage, [&](const Stage& reader, const Destination&) {
      levels[reader.id] = std::max(levels[reader.id], levels[stage.id]);
    });
  }
  return levels;
}

// Moves each grouping to the level of its latest relative, unless that delays another grouping.
void JoinLaterRelatives(const Plan& plan, const std::vector<std::vector<StageId>>& fed,
                        std::vector<int>& levels) {
  std::vector<int> wanted = levels;
  for (const std::vector<StageId>& relatives : fed) {
    int last = 0;
    for (const StageId id : relatives) last = std::max(last, levels[id]);
    for (const StageId id : relatives) wanted[id] = std::max(wanted[id], last);
  }

  std::vector<int> next_level(plan.stages.size(), std::numeric_limits<int>::max());
  for (StageId id = plan.stages.size(); id-- > 0;) {
    ForEachReader(plan, plan.stages[id], [&](const Stage& reader, const Destination&) {
      const int level = IsGrouping(reader) ? levels[reader.id] : next_level[reader.id];
      next_level[id] = std::min(next_level[id], level);
    });
    if (wanted[id] < next_level[id]) levels[id] = wanted[id];
  }
}

// Disjoint sets of stages, each known by its first.
class Families {
 public:
  explicit Families(size_t size) : parents_(size) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  StageId First(StageId id) {
    while (parents_[id] != id) {
      parents_[id] = parents_[parents_[id]];
      id = parents_[id];
    }
    return id;
  }

  void Join(StageId one, StageId other) {
    const StageId a = First(one);
    const StageId b = First(other);
    parents_[std::max(a, b)] = std::min(a, b);
  }

 private:
  std::vector<StageId> parents_;
};

void AddInputChannel(const Plan& plan, const Stage& stage, int number, Round& round) {
  round.input_channels.push_back(stage.id);
  const auto bypasses_shuffle = [&](const Destination& destination) {
    return destination.side_input || plan.stages[destination.stage].round != number;
  };
  for (size_t i = 0; i < stage.outputs.size(); ++i) {
    const std::vector<Destination>& destinations = stage.outputs[i].destinations;
    if (std::any_of(destinations.begin(), destinations.end(), bypasses_shuffle)) {
      round.pass_through_channels.push_back({.stage = stage.id, .output = i});
    }
  }
}

}  // namespace

void NumberShuffles(Plan& plan) {
  int rounds = 0;
  for (Stage& stage : plan.stages) {
    if (IsGrouping(stage)) stage.round = ++rounds;
  }
}

void FuseRounds(Plan& plan) {
  const std::vector<std::vector<StageId>> fed = GroupingsFed(plan);
  std::vector<int> levels = EarliestLevels(plan);
  JoinLaterRelatives(plan, fed, levels);

  Families families(plan.stages.size());
  for (const std::vector<StageId>& relatives : fed) {
    std::map<int, StageId> first_by_level;
    for (const StageId id : relatives) {
      families.Join(id, first_by_level.try_emplace(levels[id], id).first->second);
    }
  }

  std::map<std::pair<int, StageId>, std::vector<StageId>> rounds;
  for (const Stage& stage : plan.stages) {
    if (IsGrouping(stage)) rounds[{levels[stage.id], families.First(stage.id)}].push_back(stage.id);
  }
  int number = 0;
  for (const auto& [order, members] : rounds) {
    ++number;
    for (const StageId id : members) plan.stages[id].round = number;
  }
}

std::vector<Round> ListRounds(const Plan& plan) {
  int count = 0;
  for (const Stage& stage : plan.stages) count = std::max(count, stage.round);
  std::vector<Round> rounds(static_cast<size_t>(count));
  const auto round = [&](int number) -> Round& { return rounds[static_cast<size_t>(number - 1)]; };

  const std::vector<std::vector<StageId>> fed = GroupingsFed(plan);
  for (const Stage& stage : plan.stages) {
    if (stage.round > 0) round(stage.round).output_channels.push_back(stage.id);
    std::set<int> numbers;
    for (const StageId id : fed[stage.id]) numbers.insert(plan.stages[id].round);
    numbers.erase(0);
    for (const int number : numbers) AddInputChannel(plan, stage, number, round(number));
  }
  return rounds;
}

}  // namespace joist::internal
