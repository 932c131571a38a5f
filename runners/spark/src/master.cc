#include "master.h"

#include <chrono>
#include <cstdint>
#include <string_view>
#include <vector>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "joist/model/format.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

constexpr std::string_view kScheme = "spark://";
constexpr std::chrono::seconds kConnectTimeout{5};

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

absl::StatusOr<std::string> OwnAddressTowards(const HostAndPort& master) {
  using boost::asio::ip::tcp;
  boost::asio::io_context context;
  boost::system::error_code error;
  const auto addresses = tcp::resolver(context).resolve(master.host, master.port, error);
  if (error) return absl::UnavailableError(error.message());

  tcp::socket socket(context);
  error = boost::asio::error::timed_out;
  boost::asio::async_connect(socket, addresses,
                             [&](const auto& result, const auto& /*peer*/) { error = result; });
  context.run_for(kConnectTimeout);
  if (error) return absl::UnavailableError(error.message());

  const tcp::endpoint own = socket.local_endpoint(error);
  if (error) return absl::UnavailableError(error.message());
  return own.address().to_string();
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
