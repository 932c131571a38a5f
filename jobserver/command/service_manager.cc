#include "service_manager.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <string_view>

#include "joist/fnapi/spawn.h"
#include "joist/model/format.h"

namespace joist::internal {
namespace {

constexpr const char* kVariable = "NOTIFY_SOCKET";
constexpr std::string_view kReady = "READY=1";
constexpr timeval kSendTimeout{.tv_sec = 10, .tv_usec = 0};

// Sets errno if it fails. A name that starts with '@' is in the abstract namespace.
bool SendDatagram(std::string_view name, std::string_view message) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  if (name.size() > sizeof address.sun_path) {
    errno = ENAMETOOLONG;
    return false;
  }
  name.copy(address.sun_path, name.size());
  if (name.starts_with('@')) address.sun_path[0] = '\0';
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size());

  const FileDescriptor sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const int number = sender.number();
  if (number < 0) return false;
  setsockopt(number, SOL_SOCKET, SO_SNDTIMEO, &kSendTimeout, sizeof kSendTimeout);
  const auto* const receiver = reinterpret_cast<const sockaddr*>(&address);
  return sendto(number, message.data(), message.size(), 0, receiver, size) >= 0;
}

}  // namespace

std::string TakeNotifySocket() {
  std::string name = Variable(kVariable, "");
  unsetenv(kVariable);
  return name;
}

absl::Status NotifyReady(const std::string& socket_name) {
  if (socket_name.empty() || SendDatagram(socket_name, kReady)) return absl::OkStatus();
  const int error = errno;
  return absl::ErrnoToStatus(
      error, Format("Cannot tell the service manager at '{}' that the server is ready. Unset "
                    "NOTIFY_SOCKET if there is none",
                    socket_name));
}

}  // namespace joist::internal
