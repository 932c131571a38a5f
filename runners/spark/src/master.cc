#include "master.h"

#include <netdb.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>
#include <string_view>
#include <system_error>
#include <vector>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "joist/fnapi/spawn.h"
#include "joist/model/format.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

constexpr std::string_view kScheme = "spark://";
constexpr timeval kConnectTimeout{.tv_sec = 5, .tv_usec = 0};

struct HostAndPort {
  std::string host;
  std::string port;
};

absl::StatusOr<std::vector<HostAndPort>> ParseMasters(const std::string& url) {
  absl::Status malformed = absl::InvalidArgumentError(
      Format("--spark_master is '{}', but must look like spark://HOST:7077. Leave it out to run "
             "Spark on this machine.",
             url));
  if (!url.starts_with(kScheme)) return malformed;
  std::vector<HostAndPort> masters;
  for (const absl::string_view master : absl::StrSplit(ToAbsl(url).substr(kScheme.size()), ',')) {
    const size_t colon = master.rfind(':');
    uint32_t port = 0;
    if (colon == 0 || colon == absl::string_view::npos ||
        !absl::SimpleAtoi(master.substr(colon + 1), &port) || port == 0 || port > UINT16_MAX) {
      return malformed;
    }
    const auto host = absl::StripSuffix(absl::StripPrefix(master.substr(0, colon), "["), "]");
    masters.push_back({std::string(host), std::to_string(port)});
  }
  return masters;
}

absl::StatusOr<std::string> OwnAddressTowards(const addrinfo& peer) {
  const FileDescriptor connection(socket(peer.ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  setsockopt(connection.number(), SOL_SOCKET, SO_SNDTIMEO, &kConnectTimeout, sizeof(timeval));
  sockaddr_storage storage{};
  auto* own = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  if (connect(connection.number(), peer.ai_addr, peer.ai_addrlen) != 0 ||
      getsockname(connection.number(), own, &size) != 0) {
    return absl::UnavailableError(
        std::system_category().message(errno == EINPROGRESS ? ETIMEDOUT : errno));
  }
  std::array<char, NI_MAXHOST> text{};
  getnameinfo(own, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

absl::StatusOr<std::string> OwnAddressTowards(const HostAndPort& master) {
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(master.host.c_str(), master.port.c_str(), &wanted, &first)) {
    return absl::UnavailableError(gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
  absl::StatusOr<std::string> own;
  for (const addrinfo* peer = first; peer != nullptr && !own.ok(); peer = peer->ai_next) {
    own = OwnAddressTowards(*peer);
  }
  return own;
}

}  // namespace

absl::Status CheckSparkMaster(const std::string& url) { return ParseMasters(url).status(); }

absl::StatusOr<std::string> OwnAddressTowards(const std::string& url) {
  JOIST_ASSIGN_OR_RETURN(const std::vector<HostAndPort> masters, ParseMasters(url));
  absl::StatusOr<std::string> own;
  for (const HostAndPort& master : masters) {
    own = OwnAddressTowards(master);
    if (own.ok()) return own;
  }
  return absl::UnavailableError(
      Format("Cannot reach the Spark master at {}: {}. Check --spark_master, and that the master "
             "is running.",
             url, own.status().message()));
}

}  // namespace joist::internal
