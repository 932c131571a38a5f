#pragma once

#include "joist/model/windowing.h"

namespace joist::internal {

// Whether all keys of a window get one pane, at the same moment and with the same timestamp.
inline bool FiresWholeWindows(const Windowing& windowing) {
  return windowing.trigger.kind == Trigger::Kind::kDefault &&
         windowing.allowed_lateness == Duration(0) &&
         windowing.merging == Windowing::Merging::kNone &&
         windowing.output_time == Windowing::OutputTime::kEndOfWindow &&
         windowing.accumulation != Windowing::Accumulation::kRetracting;
}

}  // namespace joist::internal
