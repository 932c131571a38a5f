// Starting, provisioning and stopping workers, in pools and as real processes.

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include <absl/strings/str_split.h>

#include "beam/artifact_api.grpc.pb.h"
#include "beam/provision_api.grpc.pb.h"
#include "catch.h"
#include "joist/fnapi/spawn.h"
#include "joist/model/format.h"
#include "joist/model/urns.h"
#include "rig.h"

namespace joist::internal {
namespace {

namespace fs = std::filesystem;

using pipeline_pb::Environment;
using test::HasText;

Environment OfKind(const std::string& kind, const std::string& payload = "") {
  Environment environment;
  environment.set_urn(kind);
  environment.set_payload(payload);
  return environment;
}

Environment AnyOf(const std::vector<Environment>& alternatives) {
  pipeline_pb::AnyOfEnvironmentPayload payload;
  for (const Environment& alternative : alternatives) *payload.add_environments() = alternative;
  return OfKind(urn::kAnyOfEnvironment, payload.SerializeAsString());
}

Environment Process(const std::string& command) {
  pipeline_pb::ProcessPayload payload;
  payload.set_command(command);
  (*payload.mutable_env())["GREETING"] = "hello";
  return OfKind(urn::kProcessEnvironment, payload.SerializeAsString());
}

pipeline_pb::ArtifactInformation FileArtifact(const fs::path& path) {
  pipeline_pb::ArtifactFilePayload file;
  file.set_path(path.string());
  pipeline_pb::ArtifactInformation artifact;
  artifact.set_type_urn(urn::kFileArtifact);
  artifact.set_type_payload(file.SerializeAsString());
  return artifact;
}

fs::path WriteScript(const Rig& rig, const std::string& body) {
  fs::path path = rig.directory / "script";
  std::ofstream(path) << "#!/bin/sh\nulimit -c 0\n" << body << '\n';
  fs::permissions(path, fs::perms::owner_all);
  return path;
}

absl::Status FailureOfScript(Rig& rig, const std::string& body) {
  REQUIRE(rig.NewJob(Process(WriteScript(rig, body))).ok());
  return rig.StartWorker().get().status();
}

// Starts a script that runs `body`, and plays its harness. Returns the script's process id.
pid_t ConnectScript(Rig& rig, const std::string& body) {
  REQUIRE(rig.NewJob(Process(WriteScript(rig, "echo $$ ${1#--id=} ${2#*=}\n" + body))).ok());
  Rig::Starting starting = rig.StartWorker();
  const std::vector<std::string> words = absl::StrSplit(rig.logs.Take().message, ' ');
  rig.harness = std::make_unique<Harness>(words.at(2), words.at(1));
  rig.worker = starting.get().value();
  return std::stoi(words.at(0));
}

// A named pipe that ends only when every process that has opened it is gone.
class Witness {
 public:
  explicit Witness(const Rig& rig) : path_(rig.directory / "witness") {
    REQUIRE(mkfifo(path_.c_str(), S_IRWXU) == 0);
    reader_ = FileDescriptor(open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  }

  // For a script. Its children inherit the pipe.
  std::string OpenCommand() const { return Format("exec 9>'{}'\n", path_.string()); }

  bool AwaitAllGone() const {
    pollfd event{.fd = reader_.number(), .events = POLLHUP};
    return poll(&event, 1, std::chrono::milliseconds(kPatience).count()) == 1;
  }

 private:
  fs::path path_;
  FileDescriptor reader_;
};

TEST_CASE("environments that cannot be started are refused with the fix") {
  Rig rig;
  const Environment unknown = OfKind("beam:env:default:v1");
  for (const Environment& environment : {unknown, AnyOf({unknown})}) {
    const absl::Status status = rig.NewJob(environment);
    CHECK(absl::IsInvalidArgument(status));
    CHECK_THAT(MessageOf(status), HasText("--environment_type LOOPBACK or PROCESS"));
  }
  CHECK_THAT(MessageOf(rig.NewJob(OfKind(urn::kDockerEnvironment))), HasText("the image ''"));
  CHECK_THAT(MessageOf(rig.NewJob(Process(""))), HasText("no command"));
  CHECK_THAT(MessageOf(rig.NewJob(OfKind(urn::kExternalEnvironment))), HasText("no address"));
  CHECK_THAT(MessageOf(rig.NewJob(OfKind(urn::kAnyOfEnvironment, "\xff"))), HasText("malformed"));
}

TEST_CASE("a nested any-of uses the alternative that can be started") {
  Rig rig;
  rig.Connect(AnyOf({OfKind(urn::kDockerEnvironment), AnyOf({rig.pool.Environment()})}));
  CHECK(rig.worker->is_connected());
}

TEST_CASE("an any-of passes over commands that cannot run") {
  Rig rig;
  std::ofstream(rig.directory / "text") << "not executable";
  rig.Connect(AnyOf({Process(rig.directory / "absent"), Process(rig.directory / "text"),
                     Process(rig.directory), Process("not-on-the-path"), rig.pool.Environment()}));
  CHECK(rig.worker->is_connected());
}

TEST_CASE("an any-of passes over a pool that is gone, for a command or a staged binary") {
  Rig rig;
  Environment staged = Process("not-this-one");
  *staged.add_dependencies() = FileArtifact(WriteScript(rig, "exit 1"));
  staged.mutable_dependencies(0)->set_role_urn(urn::kWorkerBinaryRole);
  rig.pool.server->Shutdown();

  for (const Environment& second : {Process("false"), Process(rig.directory / "script"), staged}) {
    REQUIRE(rig.NewJob(AnyOf({rig.pool.Environment(), second})).ok());
    CHECK_THAT(MessageOf(rig.StartWorker().get().status()), HasText("exited with status 1"));
  }
}

TEST_CASE("a pool is told every endpoint, and its failure is quoted") {
  Rig rig;
  rig.pool.start_error = "out of threads";
  REQUIRE(rig.NewJob(rig.pool.Environment()).ok());

  const absl::Status status = rig.StartWorker().get().status();

  CHECK(absl::IsUnavailable(status));
  CHECK_THAT(MessageOf(status), HasText("out of threads"));
  const fn_pb::StartWorkerRequest request = rig.pool.starts.Take();
  CHECK(request.params().at("colour") == "green");
  const std::string& url = request.control_endpoint().url();
  CHECK(request.logging_endpoint().url() == url);
  CHECK(request.artifact_endpoint().url() == url);
  CHECK(request.provision_endpoint().url() == url);
}

TEST_CASE("a pool that is gone is named") {
  Rig rig;
  REQUIRE(rig.NewJob(rig.pool.Environment()).ok());
  rig.pool.server->Shutdown();
  CHECK_THAT(MessageOf(rig.StartWorker().get().status()),
             HasText(Format("Cannot reach the worker pool at 127.0.0.1:{}", rig.pool.port)));
}

TEST_CASE("an idle worker is stopped by a clean end of its control stream") {
  Rig rig;
  rig.Connect();
  rig.worker.reset();
  CHECK(rig.harness->AwaitEndOfControl().ok());
  CHECK(rig.pool.stops.Take() == rig.harness->worker_id());
}

TEST_CASE("a wrong id and a second control stream are refused") {
  Rig rig;
  REQUIRE(rig.NewJob(rig.pool.Environment()).ok());
  Rig::Starting starting = rig.StartWorker();
  const fn_pb::StartWorkerRequest request = rig.pool.starts.Take();
  const std::string& url = request.control_endpoint().url();

  CHECK(Harness(url, "worker-1").AwaitEndOfControl().error_code() == grpc::StatusCode::NOT_FOUND);
  rig.harness = std::make_unique<Harness>(url, request.worker_id());
  rig.worker = starting.get().value();
  CHECK(Harness(url, request.worker_id()).AwaitEndOfControl().error_code() ==
        grpc::StatusCode::FAILED_PRECONDITION);
  CHECK(rig.worker->is_connected());
}

TEST_CASE("cancelling a factory fails running and later starts") {
  Rig rig;
  REQUIRE(rig.NewJob(rig.pool.Environment()).ok());
  Rig::Starting starting = rig.StartWorker();
  rig.pool.starts.Take();

  rig.factory->Cancel();

  CHECK(absl::IsCancelled(starting.get().status()));
  CHECK(absl::IsCancelled(rig.factory->Start("env").status()));
}

TEST_CASE("a worker is provisioned with its options and its own files, and no others") {
  Rig rig;
  const std::string contents(3'000'000, 'j');
  std::ofstream(rig.directory / "mine") << contents;
  std::ofstream(rig.directory / "another's") << "secret";
  Environment environment = rig.pool.Environment();
  *environment.add_dependencies() = FileArtifact(rig.directory / "mine");
  rig.Connect(environment);

  grpc::ClientContext provision_call;
  rig.harness->Identify(provision_call);
  fn_pb::GetProvisionInfoResponse provision;
  fn_pb::ProvisionService::Stub provisioner(rig.harness->channel());
  REQUIRE(provisioner.GetProvisionInfo(&provision_call, {}, &provision).ok());
  const auto& options = provision.info().pipeline_options().fields();
  CHECK(options.at("beam:option:answer:v1").string_value() == "42");

  const auto fetch = [&](const pipeline_pb::ArtifactInformation& artifact) {
    grpc::ClientContext call;
    rig.harness->Identify(call);
    job_pb::GetArtifactRequest request;
    *request.mutable_artifact() = artifact;
    job_pb::ArtifactRetrievalService::Stub store(rig.harness->channel());
    const auto reader = store.GetArtifact(&call, request);
    std::string bytes;
    for (job_pb::GetArtifactResponse chunk; reader->Read(&chunk);) bytes += chunk.data();
    return std::pair(reader->Finish().error_code(), bytes);
  };
  CHECK((fetch(provision.info().dependencies(0)) == std::pair(grpc::StatusCode::OK, contents)));
  CHECK(fetch(FileArtifact(rig.directory / "another's")) ==
        std::pair(grpc::StatusCode::NOT_FOUND, std::string()));
}

TEST_CASE("a harness's log reaches the job") {
  Rig rig;
  rig.Connect();
  fn_pb::LogEntry entry;
  entry.set_severity(fn_pb::LogEntry::Severity::CRITICAL);
  entry.set_message("broken");
  entry.set_trace("at line 3");
  entry.set_transform_id("dofn");
  rig.harness->Log(entry);

  const WorkerLog log = rig.logs.Take();
  CHECK(log.severity == WorkerLog::Severity::kError);
  CHECK(log.message == "broken\nat line 3");
  CHECK(log.transform_id == "dofn");
}

TEST_CASE("a process that exits before it connects says how, and what it printed") {
  Rig rig;
  const absl::Status status = FailureOfScript(rig, R"(printf "$GREETING \377" >&2; exit 3)");

  CHECK(absl::IsUnavailable(status));
  CHECK_THAT(MessageOf(status), HasText("exited with status 3") && HasText("hello \ufffd"));
  CHECK(rig.logs.Take().message == "hello \ufffd");
}

TEST_CASE("only the tail of a process's output is quoted") {
  Rig rig;
  const std::string message =
      MessageOf(FailureOfScript(rig, "head -c 300000 /dev/zero >&2; seq 5000 >&2"));
  CHECK_THAT(message, HasText("4999\n  5000"));
  CHECK(message.size() < 1'000);
}

TEST_CASE("a missing command is not worth another try") {
  Rig rig;
  REQUIRE(rig.NewJob(Process(rig.directory / "absent")).ok());
  const absl::Status status = rig.StartWorker().get().status();
  CHECK(absl::IsFailedPrecondition(status));
  CHECK_THAT(MessageOf(status), HasText("absent': No such file or directory"));
}

TEST_CASE("a process leads its own group, and inherits no descriptor") {
  Rig rig;
  const FileDescriptor inheritable(fcntl(STDERR_FILENO, F_DUPFD, 200));
  FailureOfScript(rig, Format("[ -e /proc/$$/fd/{} ] && echo inherited || echo closed\n"
                              "echo $(($(cut -d ' ' -f 5 /proc/$$/stat) - $$))",
                              inheritable.number()))
      .IgnoreError();
  CHECK(rig.logs.Take().message == "closed");
  CHECK(rig.logs.Take().message == "0");
}

TEST_CASE("a staged worker binary runs in place of the command") {
  Rig rig;
  Environment environment = Process("not-this-one");
  *environment.add_dependencies() = FileArtifact(WriteScript(rig, "exit 7"));
  environment.mutable_dependencies(0)->set_role_urn(urn::kWorkerBinaryRole);
  REQUIRE(rig.NewJob(environment).ok());
  CHECK_THAT(MessageOf(rig.StartWorker().get().status()), HasText("exited with status 7"));
}

TEST_CASE("a program that is still open for writing runs once it is closed") {
  Rig rig;
  const fs::path script = WriteScript(rig, "exit 7");
  std::ofstream writer(script, std::ios::app);
  REQUIRE(rig.NewJob(Process(script)).ok());

  Rig::Starting starting = rig.StartWorker();
  CHECK(starting.wait_for(std::chrono::milliseconds(30)) == std::future_status::timeout);
  writer.close();

  CHECK_THAT(MessageOf(starting.get().status()), HasText("exited with status 7"));
}

TEST_CASE("a process that never connects is given up, and killed") {
  Rig rig;
  const fs::path script = WriteScript(rig, "exec sleep 600");
  REQUIRE(rig.NewJob(Process(script), std::chrono::milliseconds(10)).ok());
  const absl::Status status = rig.StartWorker().get().status();
  CHECK(absl::IsDeadlineExceeded(status));
  CHECK_THAT(MessageOf(status), HasText("did not connect within 10ms"));
}

TEST_CASE("a worker that is overdue is worth another try once another has connected") {
  Rig rig;
  REQUIRE(rig.NewJob(rig.pool.Environment(), std::chrono::seconds(2)).ok());
  Rig::Starting first = rig.StartWorker();
  const fn_pb::StartWorkerRequest request = rig.pool.starts.Take();
  rig.harness = std::make_unique<Harness>(request.control_endpoint().url(), request.worker_id());
  rig.worker = first.get().value();

  const absl::Status status = rig.StartWorker().get().status();

  CHECK(absl::IsUnavailable(status));
  CHECK_THAT(MessageOf(status), HasText("did not connect within 2s"));
}

TEST_CASE("a crash fails the bundle with the signal and the last words") {
  Rig rig;
  // The thread that started the worker has ended by now, and the process has not.
  const pid_t pid = ConnectScript(rig, "echo \"crashed in 'Parse'\" >&2; exec sleep 600");
  CHECK(rig.logs.Take().severity == WorkerLog::Severity::kWarning);
  rig.StartBundle();
  rig.harness->NextRequest();

  REQUIRE(kill(pid, SIGSEGV) == 0);

  const absl::Status status = rig.AwaitBundle().status();
  CHECK(absl::IsUnavailable(status));
  CHECK_THAT(MessageOf(status),
             HasText("killed by signal 11 (Segmentation fault)") && HasText("crashed in 'Parse'"));
  CHECK_FALSE(rig.worker->is_connected());
}

TEST_CASE("a busy process is killed with its children") {
  Rig rig;
  const Witness witness(rig);
  const pid_t pid = ConnectScript(rig, witness.OpenCommand() + "sleep 600 & echo ready; wait");
  CHECK(rig.logs.Take().message == "ready");
  rig.worker->NewAttempt(rig.program)->Cancel();

  rig.worker.reset();

  CHECK(kill(pid, 0) != 0);
  CHECK(witness.AwaitAllGone());
}

TEST_CASE("an idle process may tear down before it exits") {
  Rig rig;
  const pid_t pid =
      ConnectScript(rig, "trap 'echo torn down; exit' USR1; sleep 600 & echo ready; wait");
  CHECK(rig.logs.Take().message == "ready");

  auto stopping = std::async(std::launch::async, [&] { rig.worker.reset(); });
  CHECK(rig.harness->AwaitEndOfControl().ok());
  REQUIRE(kill(pid, SIGUSR1) == 0);
  stopping.get();

  CHECK(rig.logs.Take().message == "torn down");
  CHECK(kill(pid, 0) != 0);
}

}  // namespace
}  // namespace joist::internal
