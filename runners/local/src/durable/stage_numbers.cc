#include "durable/stage_numbers.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>

#include "joist/local/durability.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "joist/stage/record_codec.h"

namespace joist::internal {

auto Fields(SameStruct<NumberedStage> auto& stage) {
  return std::tie(stage.number, stage.stored_name);
}

namespace {

// Stored data depends on these words.
std::string_view NameOf(Stage::Kind kind) {
  switch (kind) {
    case Stage::Kind::kImpulse:
      return "impulse";
    case Stage::Kind::kTestStream:
      return "test stream";
    case Stage::Kind::kElementWise:
      return "stage";
    case Stage::Kind::kSplittable:
      return "splittable DoFn";
    case Stage::Kind::kGrouping:
      return "grouping";
    case Stage::Kind::kStateful:
      return "stateful DoFn";
  }
  return {};
}

}  // namespace

std::vector<std::string> StoredStageNames(const Plan& plan) {
  std::vector<std::string> names;
  std::map<std::string, int> uses;
  for (const Stage& stage : plan.stages) {
    const std::string name =
        Format("{} '{}'", NameOf(stage.kind),
               stage.transform_names.empty() ? stage.name : stage.transform_names.front());
    const int use = ++uses[name];
    names.push_back(use == 1 ? name : Format("{} #{}", name, use));
  }
  return names;
}

absl::StatusOr<StageNumbers> NumberStages(const Plan& plan, JobBooks& books) {
  std::map<std::string, StageNumber> stored;
  StageNumber next = 0;
  for (const BookEntry& entry : books.Inherited(JobKey(JobBook::kStageNames))) {
    JOIST_ASSIGN_OR_RETURN(const NumberedStage stage, FromBookEntry<NumberedStage>(entry));
    stored.emplace(stage.stored_name, stage.number);
    next = std::max(next, stage.number + 1);
  }

  StageNumbers numbers;
  for (const std::string& name : StoredStageNames(plan)) {
    const auto known = stored.extract(name);
    const NumberedStage stage{known ? known.mapped() : next++, name};
    books.Put(JobKey(JobBook::kStageNames, stage.number), ToBookEntry(stage));
    numbers.by_stage.push_back(stage.number);
  }
  for (const auto& [name, number] : stored) {
    // A later stage of that name is a new one, and must not find this one's watermark.
    books.Put(JobKey(JobBook::kStageNames, number), ToBookEntry(NumberedStage{number, ""}));
    if (!name.empty()) numbers.absent.push_back({number, name});
  }
  return numbers;
}

}  // namespace joist::internal
