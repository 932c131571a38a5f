#include "task_outputs.h"

#include <algorithm>
#include <utility>

namespace joist::internal {

TaskOutputs::TaskOutputs(const Stage& stage, Uplink& uplink)
    : uplink_(uplink), watermarks_(stage.outputs.size(), Timestamp::Min()) {
  for (size_t output = 0; output < stage.outputs.size(); ++output) {
    for (const Destination& to : stage.outputs[output].destinations) {
      auto outlet = std::ranges::find(outlets_, to, &Outlet::destination);
      if (outlet == outlets_.end()) outlet = outlets_.insert(outlet, {.destination = to});
      outlet->outputs.push_back(output);
    }
  }
}

Timestamp TaskOutputs::watermark() const { return std::ranges::min(watermarks_); }

void TaskOutputs::Announce(TaskProgress progress) {
  for (Outlet& outlet : outlets_) {
    progress.watermark = Timestamp::Max();
    for (const size_t output : outlet.outputs) {
      progress.watermark = std::min(progress.watermark, watermarks_[output]);
    }
    if (std::exchange(outlet.announced, progress) != progress) {
      uplink_.SendProgress(outlet.destination, progress);
    }
  }
}

void TaskOutputs::ForgetAnnouncements() {
  for (Outlet& outlet : outlets_) outlet.announced.reset();
}

}  // namespace joist::internal
