// The PROCESS environment: each harness is a child of the server.

#include <system_error>
#include <utility>

#include "child_process.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "joist/model/urns.h"
#include "launcher.h"

namespace joist::internal {
namespace {

constexpr absl::Duration kTeardownTime = absl::Seconds(5);

// A dying process closes its sockets shortly before its exit can be seen.
constexpr absl::Duration kDyingTime = absl::Seconds(1);

Command CommandFor(const LaunchRequest& request) {
  pipeline_pb::ProcessPayload payload;
  payload.ParseFromString(request.environment.payload());
  std::string program = payload.command();
  for (const pipeline_pb::ArtifactInformation& dependency : request.environment.dependencies()) {
    pipeline_pb::ArtifactFilePayload file;
    if (dependency.role_urn() == urn::kWorkerBinaryRole &&
        file.ParseFromString(dependency.type_payload())) {
      program = file.path();
    }
  }
  Command command{.arguments = {program, "--id=" + request.worker_id},
                  .variables = {payload.env().begin(), payload.env().end()}};
  for (const char* const service : {"provision", "control", "logging", "artifact"}) {
    command.arguments.push_back(Format("--{}_endpoint={}", service, request.endpoint));
  }
  command.arguments.push_back("--semi_persist_dir=" + request.directory.string());
  return command;
}

class ProcessLauncher final : public Launcher {
 public:
  explicit ProcessLauncher(const LaunchRequest& request)
      : command_(CommandFor(request)),
        directory_(request.directory),
        connection_(request.connection) {}

  absl::Status Launch() override {
    std::error_code error;
    std::filesystem::create_directory(directory_, error);
    if (error) {
      return absl::FailedPreconditionError(
          Format("Cannot create the directory {}: {}.", directory_.string(), error.message()));
    }
    ChildProcess::Listener listener{
        .on_line = [this](const std::string& line, bool is_stderr) { Log(line, is_stderr); },
        .on_end = [this] { connection_.Break(absl::UnavailableError("The worker ended.")); }};
    JOIST_ASSIGN_OR_RETURN(process_, ChildProcess::Start(command_, std::move(listener)));
    return absl::OkStatus();
  }

  void Interrupt() override {}  // Launch() does not wait for anything.

  std::string ExplainLoss(const std::string& symptom) const override {
    const std::optional<std::string> ending = process_->AwaitEnd(kDyingTime);
    std::string explanation = ending ? Format("The worker process {}.", *ending) : symptom;
    const std::deque<std::string> lines = process_->LastLines();
    if (!lines.empty()) explanation += " Its last output was:";
    for (const std::string& line : lines) explanation += "\n  " + line;
    return explanation;
  }

  void Stop(bool is_dismissed) override {
    if (process_ && is_dismissed) process_->AwaitEnd(kTeardownTime);
    process_.reset();
    std::error_code ignored;  // Whatever remains goes with the job's scratch directory.
    std::filesystem::remove_all(directory_, ignored);
  }

 private:
  void Log(const std::string& line, bool is_stderr) {
    using enum WorkerLog::Severity;
    connection_.Log({.severity = is_stderr ? kWarning : kInfo, .message = line});
  }

  const Command command_;
  const std::filesystem::path directory_;
  Connection& connection_;
  std::unique_ptr<ChildProcess> process_;
};

}  // namespace

std::unique_ptr<Launcher> MakeProcessLauncher(const LaunchRequest& request) {
  return std::make_unique<ProcessLauncher>(request);
}

}  // namespace joist::internal
