// How this process treats signals.
#pragma once

namespace joist::internal {

// Whether the program neither handles nor ignores the signal. Ask before blocking one: a blocked
// signal arrives even if it is ignored, as SIGHUP is under nohup.
bool HasDefaultAction(int signal);

}  // namespace joist::internal
