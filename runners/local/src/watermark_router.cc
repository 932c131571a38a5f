#include "watermark_router.h"

#include <algorithm>
#include <utility>

namespace joist::internal {

WatermarkRouter::WatermarkRouter(const Plan& plan) : plan_(plan) {
  for (const Stage& stage : plan.stages) {
    stages_.push_back({.outputs = std::vector(stage.outputs.size(), Timestamp::Min()),
                       .side_inputs = std::vector<Feeds>(stage.side_inputs.size())});
  }
  for (const Stage& stage : plan.stages) {
    for (const StageOutput& output : stage.outputs) {
      for (const Destination& to : output.destinations) FeedsOf(to).insert(Timestamp::Min());
    }
  }
}

std::vector<Destination> WatermarkRouter::UnfedInputs() const {
  std::vector<Destination> unfed;
  for (StageId id = 0; id < stages_.size(); ++id) {
    if (stages_[id].main_input.empty()) unfed.push_back({.stage = id});
    for (size_t side = 0; side < stages_[id].side_inputs.size(); ++side) {
      if (stages_[id].side_inputs[side].empty()) unfed.push_back({.stage = id, .side_input = side});
    }
  }
  return unfed;
}

std::vector<WatermarkRouter::Advance> WatermarkRouter::AdvanceOutput(StageId stage, size_t output,
                                                                     Timestamp watermark) {
  Timestamp& current = stages_[stage].outputs[output];
  if (watermark <= current) return {};
  const Timestamp previous = std::exchange(current, watermark);

  std::vector<Advance> advances;
  for (const Destination& to : plan_.stages[stage].outputs[output].destinations) {
    Feeds& feeds = FeedsOf(to);
    const Timestamp least = *feeds.begin();
    feeds.erase(feeds.find(previous));
    feeds.insert(watermark);
    if (*feeds.begin() > least) advances.push_back({to, *feeds.begin()});
  }
  return advances;
}

Timestamp WatermarkRouter::OutputWatermark(StageId stage) const {
  const std::vector<Timestamp>& outputs = stages_[stage].outputs;
  if (!outputs.empty()) return *std::min_element(outputs.begin(), outputs.end());
  return HasMainInputEnded(stage) ? Timestamp::Max() : *stages_[stage].main_input.begin();
}

bool WatermarkRouter::HaveAllInputsEnded(StageId stage) const {
  const std::vector<Feeds>& sides = stages_[stage].side_inputs;
  return HasMainInputEnded(stage) && std::all_of(sides.begin(), sides.end(), HasEnded);
}

WatermarkRouter::Feeds& WatermarkRouter::FeedsOf(const Destination& destination) {
  StageWatermarks& stage = stages_[destination.stage];
  return destination.side_input ? stage.side_inputs[*destination.side_input] : stage.main_input;
}

}  // namespace joist::internal
