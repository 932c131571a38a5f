// What the server tells systemd. Linking libsystemd for it would make that a need of every machine.
#pragma once

#include <string>

#include <absl/status/status.h>

namespace joist::internal {

// Removes $NOTIFY_SOCKET, which workers must not inherit, and returns it. It is empty if there is
// no service manager. Call this before any thread starts.
std::string TakeNotifySocket();

// Says that the server takes calls. Does nothing if the name is empty.
absl::Status NotifyReady(const std::string& socket_name);

}  // namespace joist::internal
