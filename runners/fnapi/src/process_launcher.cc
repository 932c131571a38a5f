#include "process_launcher.h"

#include <system_error>
#include <utility>

#include "boot/harness_command.h"
#include "joist/fnapi/artifact_file.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

// A dying process closes its sockets shortly before its exit can be seen.
constexpr absl::Duration kDyingTime = absl::Seconds(1);

// Go's harness tears nothing down when it is dismissed, and then idles until it is killed.
bool ExitsWhenDismissed(const pipeline_pb::Environment& environment) {
  const std::optional<SdkImage> sdk = ParseSdkImage(BaseImageOf(environment));
  return !sdk || sdk->language != SdkLanguage::kGo;
}

// The PROCESS environment.
class CommandLauncher final : public ProcessLauncher {
 public:
  explicit CommandLauncher(const LaunchRequest& request) : ProcessLauncher(request) {}

 private:
  absl::StatusOr<Command> PrepareCommand() override {
    pipeline_pb::ProcessPayload payload;
    payload.ParseFromString(request().environment.payload());
    std::string program = payload.command();
    for (const pipeline_pb::ArtifactInformation& artifact : request().environment.dependencies()) {
      if (artifact.role_urn() == urn::kWorkerBinaryRole) program = FileOf(artifact).path();
    }
    Command command{.arguments = BootFlags(request()),
                    .variables = {payload.env().begin(), payload.env().end()}};
    command.arguments.insert(command.arguments.begin(), program);
    command.arguments.push_back("--semi_persist_dir=" + request().directory.string());
    return command;
  }
};

// An SDK's own image, without its container. The staged files are at hand, so nothing is fetched.
class HostLauncher final : public ProcessLauncher {
 public:
  explicit HostLauncher(const LaunchRequest& request) : ProcessLauncher(request) {}

 private:
  absl::StatusOr<Command> PrepareCommand() override {
    HarnessSetup setup{.sdk = *ParseSdkImage(ImageOf(request().environment)),
                       .worker_id = request().worker_id,
                       .info = request().connection.provision_info(),
                       .directory = request().directory};
    JOIST_ASSIGN_OR_RETURN(setup.files, LinkStagedFiles(setup.info, setup.directory));
    return PrepareHarness(setup);
  }
};

}  // namespace

std::vector<std::string> BootFlags(const LaunchRequest& request) {
  std::vector<std::string> flags = {"--id=" + request.worker_id};
  for (const char* const service : {"provision", "control", "logging", "artifact"}) {
    flags.push_back(Format("--{}_endpoint={}", service, request.endpoint));
  }
  return flags;
}

absl::Status ProcessLauncher::Launch() {
  std::error_code error;
  std::filesystem::create_directory(request_.directory, error);
  if (error) {
    return absl::FailedPreconditionError(Format("Cannot create the directory {}: {}.",
                                                request_.directory.string(), error.message()));
  }
  JOIST_ASSIGN_OR_RETURN(const Command command, PrepareCommand());
  Connection& connection = request_.connection;
  ChildProcess::Listener listener{
      .on_line =
          [&connection](const std::string& line, bool is_stderr) {
            using enum WorkerLog::Severity;
            connection.Log({.severity = is_stderr ? kWarning : kInfo, .message = line});
          },
      .on_end = [&connection] { connection.Break(absl::UnavailableError("The worker ended.")); }};
  JOIST_ASSIGN_OR_RETURN(process_, ChildProcess::Start(command, std::move(listener)));
  return absl::OkStatus();
}

std::string ProcessLauncher::ExplainLoss(const std::string& symptom) const {
  const std::optional<std::string> ending = process_->AwaitEnd(kDyingTime);
  return (ending ? Format("The worker process {}.", *ending) : symptom) +
         process_->QuoteLastLines();
}

void ProcessLauncher::Stop(bool is_dismissed) {
  if (process_ && is_dismissed && ExitsWhenDismissed(request_.environment)) {
    process_->AwaitEnd(kTeardownTime);
  }
  process_.reset();
  std::error_code ignored;  // Whatever remains goes with the job's scratch directory.
  std::filesystem::remove_all(request_.directory, ignored);
}

std::unique_ptr<Launcher> MakeProcessLauncher(const LaunchRequest& request) {
  return std::make_unique<CommandLauncher>(request);
}

std::unique_ptr<Launcher> MakeHostLauncher(const LaunchRequest& request) {
  return std::make_unique<HostLauncher>(request);
}

}  // namespace joist::internal
