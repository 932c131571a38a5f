// The DOCKER environment: each harness is a container, run through the `docker` command.

#include "boot/sdk_image.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "process_launcher.h"

namespace joist::internal {
namespace {

constexpr absl::Duration kQueryTimeout = absl::Seconds(30);
constexpr absl::Duration kPullTimeout = absl::Minutes(15);
constexpr absl::Duration kRemoveTimeout = absl::Seconds(10);

class DockerLauncher final : public ProcessLauncher {
 public:
  explicit DockerLauncher(const LaunchRequest& request)
      : ProcessLauncher(request),
        image_(ImageOf(request.environment)),
        container_("joist-" + request.worker_id) {}

  // Killing `docker run` leaves its container running.
  void Stop(bool is_dismissed) override {
    const bool may_have_container = has_started();
    // Java's image sleeps for 15 s after its harness, whose last act is to close its log.
    const auto sdk = ParseSdkImage(BaseImageOf(request().environment));
    const bool lingers = sdk && sdk->language == SdkLanguage::kJava;
    if (is_dismissed && lingers) request().connection.Close(kTeardownTime);
    ProcessLauncher::Stop(is_dismissed && !lingers);
    if (!may_have_container) return;
    // This fails if the container has already gone by itself.
    RunToEnd({.arguments = {"docker", "rm", "--force", container_}}, kRemoveTimeout).IgnoreError();
  }

 private:
  absl::StatusOr<Command> PrepareCommand() override {
    JOIST_RETURN_IF_ERROR(FetchImage());
    // The server listens on loopback only, so the container shares the machine's network.
    Command command{
        .arguments = {"docker", "run", "--rm", "--network=host", "--name=" + container_, image_}};
    for (std::string& flag : BootFlags(request())) command.arguments.push_back(std::move(flag));
    return command;
  }

  // `docker run` would pull it too, but within the time that a worker has to connect.
  absl::Status FetchImage() const {
    const auto is_cancelled = [this] { return !request().connection.break_reason().ok(); };
    const Command inspect{.arguments = {"docker", "image", "inspect", "--format={{.Id}}", image_}};
    if (RunToEnd(inspect, kQueryTimeout, is_cancelled).ok()) return absl::OkStatus();

    request().connection.Log({.message = Format("Pulling the image {}.", image_)});
    const Command pull{.arguments = {"docker", "pull", "--quiet", image_}};
    const absl::Status pulled = RunToEnd(pull, kPullTimeout, is_cancelled).status();
    if (pulled.ok()) return absl::OkStatus();
    return absl::FailedPreconditionError(
        Format("Docker cannot provide the image {}. {}\nTo do without Docker, pass "
               "--without_docker true, or --environment_type LOOPBACK or PROCESS.",
               image_, pulled.message()));
  }

  const std::string image_;
  const std::string container_;
};

}  // namespace

std::unique_ptr<Launcher> MakeDockerLauncher(const LaunchRequest& request) {
  return std::make_unique<DockerLauncher>(request);
}

}  // namespace joist::internal
