#include "stage_context.h"

#include <algorithm>
#include <utility>

#include "joist/model/format.h"
#include "joist/model/status.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

absl::StatusOr<std::optional<WindowedValueLayout>> OutputLayout(const Plan& plan,
                                                                const StageOutput& output) {
  if (output.destinations.empty()) return std::nullopt;
  JOIST_ASSIGN_OR_RETURN(WindowedValueLayout layout, LayoutOf(output.coders, output.collection));
  for (const Destination& destination : output.destinations) {
    const Stage& reader = plan.stages.at(destination.stage);
    if (!destination.side_input && reader.is_keyed() && !layout.is_key_value()) {
      return absl::InvalidArgumentError(
          Format("'{}' works by key, but '{}' does not hold key-value pairs. Add keys before it.",
                 reader.name, output.collection));
    }
  }
  return layout;
}

absl::StatusOr<WindowedValueLayout> SideLayout(const SideInput& side) {
  JOIST_ASSIGN_OR_RETURN(WindowedValueLayout layout, LayoutOf(side.coders, side.name));
  if (side.is_multimap && !layout.is_key_value()) {
    return absl::InvalidArgumentError(
        Format("'{}' reads its side input '{}' by key, but that does not hold key-value pairs.",
               side.transform_id, side.name));
  }
  return layout;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const StageContext>> StageContext::Make(
    const Plan& plan, StageId stage, OrderedStore& state, BlockStore& blocks,
    const KernelOptions& options) {
  StageContext context{.plan = plan,
                       .stage = plan.stages.at(stage),
                       .state = state,
                       .blocks = blocks,
                       .memory = MemoryShares(blocks.working_bytes()),
                       .parallelism = std::max(1, options.parallelism),
                       .first_key_group = options.first_key_group,
                       .end_key_group = options.end_key_group.value_or(plan.key_groups),
                       .shuffle_seed = options.shuffle_seed,
                       .sdk_clock = options.sdk_clock,
                       .books = options.books};
  for (const SideInput& side : context.stage.side_inputs) {
    JOIST_ASSIGN_OR_RETURN(WindowedValueLayout layout, SideLayout(side));
    context.side_layouts.push_back(std::move(layout));
  }
  for (const StageOutput& output : context.stage.outputs) {
    JOIST_ASSIGN_OR_RETURN(context.output_layouts.emplace_back(), OutputLayout(plan, output));
  }
  return std::make_shared<const StageContext>(std::move(context));
}

absl::StatusOr<WindowedValueLayout> LayoutOf(const ValueCoders& coders,
                                             std::string_view collection) {
  absl::StatusOr<WindowedValueLayout> layout = WindowedValueLayout::For(coders);
  if (layout.ok()) return layout;
  return absl::InvalidArgumentError(
      Format("The values of '{}' cannot be read: {}", collection, layout.status().message()));
}

void CountDroppedLate(const Stage& stage, int64_t count, MetricSet& metrics) {
  if (count == 0) return;
  ByteWriter sum;
  sum.PutVarint(static_cast<uint64_t>(count));
  // As a user's counter, since SDKs show no other kind.
  metrics.Add({urn::kUserCounter,
               urn::kSumInt64,
               {{"PTRANSFORM", stage.name}, {"NAMESPACE", "joist"}, {"NAME", "dropped_late"}}},
              sum.Release());
}

absl::Status DamagedDataError() {
  return absl::DataLossError("Data that was stored between two stages is damaged.");
}

}  // namespace joist::internal
