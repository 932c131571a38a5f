#include "update/compatibility.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <absl/strings/str_replace.h>

#include "joist/local/durability.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "joist/model/urns.h"
#include "update/named_pipeline.h"
#include "update/same_encoding.h"

namespace joist::internal {
namespace {

using Input = NamedPipeline::Input;
using Leaf = NamedPipeline::Leaf;

template <typename... Args>
absl::Status Refusal(fmt::format_string<Args...> format, Args&&... args) {
  return absl::FailedPreconditionError(Format(format, std::forward<Args>(args)...));
}

const std::string& HeadOf(const Stage& stage) { return stage.transform_names.front(); }

// Whether all that a transform was reading in the place of `input` can come to an end.
bool MayHaveFinished(const Leaf& reader, const Input& input) {
  const bool had_it = std::ranges::count(reader.inputs, input.side_name, &Input::side_name) > 0;
  const std::string place = had_it ? input.side_name : "";
  return std::ranges::all_of(
      reader.inputs, [&](const Input& each) { return each.side_name != place || each.is_bounded; });
}

class UpdateCheck {
 public:
  UpdateCheck(const JobVersion& old, const JobVersion& next)
      : old_(old.pipeline), next_(next.pipeline) {}

  absl::Status CheckStage(const Stage& old, const Stage& next) const {
    if (!AreSameCoders(old.input, next.input)) {
      return Refusal("the coder of {} '{}' has changed, so what is stored could not be read.",
                     old.kind == Stage::Kind::kSplittable ? "the input or the restrictions of"
                                                          : "the input of",
                     HeadOf(old));
    }
    if (old.is_bounded != next.is_bounded) {
      return Refusal("'{}' has changed between bounded and unbounded.", HeadOf(old));
    }
    if (old.is_keyed()) JOIST_RETURN_IF_ERROR(CheckWindows(old, next));
    if (old.kind == Stage::Kind::kStateful) {
      JOIST_RETURN_IF_ERROR(CheckCells(old, next));
      JOIST_RETURN_IF_ERROR(CheckTimers(old, next));
    }
    return CheckSideInputs(old, next);
  }

  // Bounded work that is done is not done again, and nothing tells how far it had got.
  absl::Status CheckNewEdges() const {
    for (const auto& [name, reader] : next_.leaves()) {
      const Leaf* const before = old_.Find(name);
      for (const Input& input : reader.inputs) {
        if (before != nullptr && before->inputs.count(input) >= reader.inputs.count(input))
          continue;
        if (input.is_bounded && old_.Find(input.producer) != nullptr) {
          return Refusal(
              "'{}' now reads the bounded output of '{}', and would miss all of it that has "
              "already been made. Give it a source of its own.",
              name, input.producer);
        }
        if (before != nullptr && MayHaveFinished(*before, input)) {
          return Refusal(
              "'{}' now reads '{}', but its input was bounded. It may have finished, and would "
              "ignore the new one.",
              name, input.producer);
        }
      }
    }
    return absl::OkStatus();
  }

  absl::Status Missing(const Stage& old) const {
    const char* const held = old.is_keyed() ? "holds state" : "may hold unfinished work";
    if (next_.Find(HeadOf(old)) != nullptr) {
      return Refusal(
          "'{}' {}, but no longer begins a stage of the same kind. `joist explain` "
          "shows the stages.",
          HeadOf(old), held);
    }
    return Refusal(
        "'{}' {}, and the new pipeline has no transform of that name. Keep the name, "
        "or drain the job and start a new one.",
        HeadOf(old), held);
  }

 private:
  absl::Status CheckWindows(const Stage& old, const Stage& next) const {
    const Leaf* const before = old_.Find(HeadOf(old));
    const Leaf* const after = next_.Find(HeadOf(next));
    if (before != nullptr && after != nullptr &&
        !IsSameWindowFn(before->window_fn, after->window_fn)) {
      return Refusal("the windows of '{}' have changed, and it holds state in the old ones.",
                     HeadOf(old));
    }
    if (!AreSameRules(old.windowing, next.windowing)) {
      return Refusal("the lateness, accumulation or other window rules of '{}' have changed.",
                     HeadOf(old));
    }
    if (old.kind == Stage::Kind::kGrouping &&
        !IsSameTrigger(old.windowing.trigger, next.windowing.trigger)) {
      return Refusal("the trigger of '{}' has changed, and it holds the state of the old one.",
                     HeadOf(old));
    }
    return absl::OkStatus();
  }

  absl::Status CheckCells(const Stage& old, const Stage& next) const {
    if (old.needs_time_sorted_input != next.needs_time_sorted_input ||
        old.deduplicates_for != next.deduplicates_for) {
      return Refusal("'{}' has changed how its input is sorted or de-duplicated.", HeadOf(old));
    }
    const Leaf* const before = old_.Find(HeadOf(old));
    const Leaf* const after = next_.Find(HeadOf(next));
    if (before == nullptr || after == nullptr) return absl::OkStatus();
    for (const auto& [name, cell] : before->par_do.state_specs()) {
      const auto kept = after->par_do.state_specs().find(name);
      if (kept == after->par_do.state_specs().end()) {
        return Refusal("'{}' no longer has the state '{}'. Keep declaring it.", HeadOf(old), name);
      }
      if (!IsSameCoder(old_.DescribeCell(cell), next_.DescribeCell(kept->second))) {
        return Refusal(
            "the state '{}' of '{}' has changed its kind or its coder. Add one of "
            "another name instead.",
            name, HeadOf(old));
      }
    }
    return absl::OkStatus();
  }

  // Timers are stored under the number of their family.
  static absl::Status CheckTimers(const Stage& old, const Stage& next) {
    for (size_t i = 0; i < old.timer_families.size(); ++i) {
      const std::string& name = old.program->timers[i].family_id;
      if (i >= next.timer_families.size() || next.program->timers[i].family_id != name) {
        return Refusal(
            "the timer '{}' of '{}' is gone, or has lost its place. Keep it, and give "
            "new timers names that sort after the old ones.",
            name, HeadOf(old));
      }
      if (old.timer_families[i].is_event_time != next.timer_families[i].is_event_time) {
        return Refusal("the timer '{}' of '{}' has changed its time domain.", name, HeadOf(old));
      }
    }
    return absl::OkStatus();
  }

  absl::Status CheckSideInputs(const Stage& old, const Stage& next) const {
    for (size_t i = 0; i < old.side_inputs.size(); ++i) {
      const SideInput& before = old.side_inputs[i];
      if (i >= next.side_inputs.size() || !IsSameSideInput(before, next.side_inputs[i])) {
        return Refusal(
            "the side input '{}' of '{}' is gone, or has changed its place, coder or "
            "windows. Side inputs can only be added, after the old ones.",
            before.name, old_.NameOf(before.transform_id));
      }
    }
    return absl::OkStatus();
  }

  static bool IsSameSideInput(const SideInput& a, const SideInput& b) {
    return a.name == b.name && a.is_multimap == b.is_multimap && a.is_bounded == b.is_bounded &&
           AreSameCoders(a.coders, b.coders) && AreSameRules(a.windowing, b.windowing) &&
           IsSameTrigger(a.windowing.trigger, b.windowing.trigger);
  }

  const NamedPipeline old_;
  const NamedPipeline next_;
};

// The payload of a ParDo has maps, whose order varies.
std::string CodeOf(const Leaf& leaf) {
  const pipeline_pb::FunctionSpec& spec = leaf.proto->spec();
  return spec.urn() + (spec.urn() == urn::kParDo ? leaf.par_do.do_fn().payload() : spec.payload());
}

// From the names of `next`'s temporary directories to those of `old`'s.
std::map<std::string, std::string> PairTemporaryDirectories(const Plan& old, const Plan& next) {
  std::map<std::string, std::string> pairs;
  const size_t count =
      std::min(old.temporary_directories.size(), next.temporary_directories.size());
  for (size_t i = 0; i < count; ++i) {
    const auto name = [i](const Plan& plan) {
      return std::filesystem::path(plan.temporary_directories[i]).filename().string();
    };
    pairs.emplace(name(next), name(old));
  }
  return pairs;
}

}  // namespace

absl::Status CheckUpdate(const JobVersion& old, const JobVersion& next) {
  if (old.mode != next.mode) return Refusal("a job cannot change its --mode.");
  if (old.plan.key_groups != next.plan.key_groups) {
    return Refusal("its state is stored in {} key groups, and the new plan has {}.",
                   old.plan.key_groups, next.plan.key_groups);
  }
  const UpdateCheck check(old, next);
  const std::vector<std::string> old_names = StoredStageNames(old.plan);
  const std::vector<std::string> next_names = StoredStageNames(next.plan);
  for (const Stage& stage : old.plan.stages) {
    const auto kept = std::ranges::find(next_names, old_names[stage.id]);
    if (kept == next_names.end()) return check.Missing(stage);
    JOIST_RETURN_IF_ERROR(check.CheckStage(stage, next.plan.stages[kept - next_names.begin()]));
  }
  return check.CheckNewEdges();
}

absl::Status CheckSamePipeline(const JobVersion& old, const JobVersion& next) {
  const NamedPipeline before(old.pipeline);
  const NamedPipeline after(next.pipeline);
  const auto directories = PairTemporaryDirectories(old.plan, next.plan);
  for (const auto& [name, leaf] : before.leaves()) {
    if (after.Find(name) == nullptr) return Refusal("this one has no transform '{}'.", name);
  }
  for (const auto& [name, leaf] : after.leaves()) {
    const Leaf* const original = before.Find(name);
    if (original == nullptr) return Refusal("that one has no transform '{}'.", name);
    if (original->inputs != leaf.inputs ||
        CodeOf(*original) != absl::StrReplaceAll(CodeOf(leaf), directories)) {
      return Refusal("'{}' has other arguments, or comes from another build.", name);
    }
  }
  return CheckUpdate(old, next);
}

}  // namespace joist::internal
