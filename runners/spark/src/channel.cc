#include "channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "joist/model/format.h"

namespace joist::internal {

absl::StatusOr<DriverChannel> DriverChannel::Connect(const std::filesystem::path& socket) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  if (socket.native().size() >= sizeof address.sun_path) {
    return absl::InvalidArgumentError(Format(
        "The path {} is too long for a socket. Set TMPDIR to a shorter one.", socket.native()));
  }
  std::ranges::copy(socket.native(), std::begin(address.sun_path));
  FileDescriptor own(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (connect(own.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return absl::UnavailableError(Format("Cannot connect to Spark's driver at {}: {}.",
                                         socket.native(), std::system_category().message(errno)));
  }
  return DriverChannel(std::move(own));
}

void DriverChannel::Send(std::string_view word, std::string_view text) const {
  const std::string message = Format("{} {}", word, text) + '\0';
  for (std::string_view rest = message; !rest.empty();) {
    const ssize_t sent = send(socket_.number(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) rest.remove_prefix(sent);
  }
}

void DriverChannel::EndSending() const { shutdown(socket_.number(), SHUT_WR); }

absl::StatusOr<std::optional<DriverMessage>> DriverChannel::Receive(Duration timeout) {
  while (true) {
    if (std::optional<DriverMessage> message = TakeMessage()) return message;
    pollfd readable{.fd = socket_.number(), .events = POLLIN, .revents = 0};
    if (poll(&readable, 1, static_cast<int>(timeout.count())) <= 0) return std::nullopt;

    std::array<char, 16 << 10> buffer{};
    const ssize_t received = recv(socket_.number(), buffer.data(), buffer.size(), 0);
    if (received <= 0) return absl::UnavailableError("Spark's driver has exited.");
    unread_.append(buffer.data(), received);
  }
}

std::optional<DriverMessage> DriverChannel::TakeMessage() {
  const size_t end = unread_.find('\0');
  if (end == std::string::npos) return std::nullopt;
  const size_t space = unread_.find(' ');
  DriverMessage message{unread_.substr(0, space), unread_.substr(space + 1, end - space - 1)};
  unread_.erase(0, end + 1);
  return message;
}

}  // namespace joist::internal
