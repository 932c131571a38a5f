#include "joist/fnapi/presence.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include <absl/strings/str_split.h>

#include "beam/runner_api.pb.h"
#include "joist/fnapi/spawn.h"
#include "joist/model/format.h"
#include "joist/model/rpc.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kConnectTimeout{5};
constexpr const char* kDefaultPath = "/bin:/usr/bin";

bool IsExecutable(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

// Looks where execvp() would.
bool CanExecute(const std::string& command) {
  if (command.find('/') != std::string::npos) return IsExecutable(command);
  const std::vector<std::string> directories = absl::StrSplit(Variable("PATH", kDefaultPath), ':');
  return std::ranges::any_of(directories, [&](const std::string& directory) {
    return IsExecutable(fs::path(directory) / command);
  });
}

// Unlike Channel::WaitForConnected(), returns as soon as the connection is refused.
bool CanConnect(const std::string& address) {
  const std::shared_ptr<grpc::Channel> channel = OpenChannel(address);
  const auto deadline = std::chrono::system_clock::now() + kConnectTimeout;
  grpc_connectivity_state state = channel->GetState(/*try_to_connect=*/true);
  while (state == GRPC_CHANNEL_IDLE || state == GRPC_CHANNEL_CONNECTING) {
    if (!channel->WaitForStateChange(state, deadline)) return false;
    state = channel->GetState(/*try_to_connect=*/true);
  }
  return state == GRPC_CHANNEL_READY;
}

}  // namespace

absl::Status CheckCommandIsPresent(const pipeline_pb::Environment& environment) {
  pipeline_pb::ProcessPayload payload;
  if (environment.urn() != urn::kProcessEnvironment ||
      !payload.ParseFromString(environment.payload()) || CanExecute(payload.command())) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(
      Format("The worker command '{}' is not an executable file.", payload.command()));
}

absl::Status CheckPoolIsPresent(const pipeline_pb::Environment& environment) {
  pipeline_pb::ExternalPayload payload;
  if (environment.urn() != urn::kExternalEnvironment ||
      !payload.ParseFromString(environment.payload()) || CanConnect(payload.endpoint().url())) {
    return absl::OkStatus();
  }
  return absl::UnavailableError(
      Format("Cannot reach the worker pool at {}. With LOOPBACK, that is the program which "
             "submitted the job.",
             payload.endpoint().url()));
}

}  // namespace joist::internal
