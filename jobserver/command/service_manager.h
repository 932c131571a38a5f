// What the server tells systemd. Linking libsystemd for it would make that a need of every machine.
#pragma once

#include <absl/status/status.h>

namespace joist::internal {

// Says that the server takes calls. Does nothing unless a service manager has set $NOTIFY_SOCKET.
absl::Status NotifyReady();

}  // namespace joist::internal
