// Where a case's rows come from. A script is a list of these words:
//
//   KEY=VALUE@TIME   a row; without @TIME, at time 0
//   watermark:TIME   the watermark moves there
//   clock:DURATION   processing time moves on (Scripted only)
//   pause            the source checkpoints itself (Live only)
//   await:MARK       it keeps pausing until the mark has been left (Live only)
//   spin:MARK        it waits for the mark without pausing (Live only)
#pragma once

#include <string>

#include "steps/step.h"

namespace joist::internal::conformance {

// A bounded collection, which needs only Impulse and a plain ParDo.
Step Given(const std::string& script);

// A TestStream with one event for each word. A runner does all that it can after each event, so
// exactly the panes and timers that are due have fired before the next.
Step Scripted(const std::string& script);

// An unbounded splittable DoFn, in real time.
Step Live(const std::string& script);

}  // namespace joist::internal::conformance
