// For programs that serve until they are told to stop.
#pragma once

#include <string>

#include <absl/status/status.h>

namespace joist::internal {

// Prints "Joist `what` listening on `endpoint`", and waits for SIGINT, SIGTERM or SIGHUP.
void AnnounceAndWait(const std::string& what, const std::string& endpoint);

// Prints the error, if there is one.
int ExitCodeFor(const absl::Status& status);

// Starts this program's harness on threads, whenever a runner asks at `address`.
absl::Status ServeWorkerPool(const std::string& address);

}  // namespace joist::internal
