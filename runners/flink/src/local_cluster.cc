#include "local_cluster.h"

#include <array>
#include <cstdlib>
#include <utility>

#include <absl/synchronization/notification.h>

#include "joist/cluster/installation.h"
#include "joist/fnapi/random_id.h"
#include "joist/model/format.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

namespace fs = std::filesystem;

constexpr absl::Duration kStartTimeout = absl::Seconds(60);

// The JVM only copies blocks, so a quick start matters more than its best compiler.
constexpr std::array kJvmFlags = {"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmn128m",
                                  "-XX:-UsePerfData"};

// As the config.yaml of Flink's own archive has it.
constexpr std::array kOpenedPackages = {"io",   "lang",           "net", "nio", "time",
                                        "util", "util.concurrent"};

// A slot costs nothing here, so there are enough for several jobs.
constexpr std::array kConfiguration = {
    "rest.address=127.0.0.1",
    "rest.bind-address=127.0.0.1",
    "rest.bind-port=0",
    "jobmanager.bind-host=127.0.0.1",
    "jobmanager.rpc.address=127.0.0.1",
    "taskmanager.bind-host=127.0.0.1",
    "taskmanager.host=127.0.0.1",
    "taskmanager.numberOfTaskSlots=512",
    "taskmanager.memory.network.min=256mb",
    "taskmanager.memory.network.max=256mb",
    "taskmanager.memory.segment-size=64kb",
    "taskmanager.network.sort-shuffle.min-buffers=64",
    "taskmanager.network.compression.codec=NONE",
    "heartbeat.interval=1s",
    "web.refresh-interval=100ms",
};

absl::StatusOr<Command> MakeCommand(const fs::path& directory) {
  JOIST_ASSIGN_OR_RETURN(const fs::path jars, FindDistribution("flink", "FLINK_HOME", "lib"));
  JOIST_ASSIGN_OR_RETURN(const fs::path java, FindJava());
  JOIST_ASSIGN_OR_RETURN(const fs::path adapter, FindAdapterJar("flink"));
  std::vector<std::string> arguments = {java.string(), "-Djava.io.tmpdir=" + directory.string()};
  arguments.insert(arguments.end(), kJvmFlags.begin(), kJvmFlags.end());
  for (const char* name : kOpenedPackages) {
    arguments.push_back(Format("--add-opens=java.base/java.{}=ALL-UNNAMED", name));
  }
  arguments.insert(arguments.end(), {"-cp", Format("{}:{}/*", adapter.string(), jars.string()),
                                     "joist.flink.LocalCluster"});
  arguments.insert(arguments.end(), kConfiguration.begin(), kConfiguration.end());
  for (const char* key : {"io.tmp.dirs", "web.tmpdir", "process.working-dir"}) {
    arguments.push_back(Format("{}={}", key, directory.string()));
  }
  return Command{.arguments = std::move(arguments)};
}

}  // namespace

absl::Status LocalFlinkCluster::CheckInstalled() { return MakeCommand({}).status(); }

LocalFlinkCluster::~LocalFlinkCluster() {
  const absl::MutexLock lock(&mutex_);
  Stop();
}

absl::StatusOr<std::string> LocalFlinkCluster::Master() {
  const absl::MutexLock lock(&mutex_);
  if (master_.empty() || process_->AwaitEnd(absl::ZeroDuration())) {
    Stop();
    JOIST_RETURN_IF_ERROR(Start());
  }
  return master_;
}

absl::Status LocalFlinkCluster::Start() {
  std::error_code error;
  directory_ = fs::temp_directory_path(error) / RandomId("joist-flink");
  if (fs::create_directory(directory_, error)) {
    fs::permissions(directory_, fs::perms::owner_all, error);
  }
  if (error) {
    return absl::FailedPreconditionError(
        Format("Cannot create {}: {}.", directory_.string(), error.message()));
  }
  JOIST_ASSIGN_OR_RETURN(const Command command, MakeCommand(directory_));

  struct Announcement {
    void Make(std::string text) {
      if (made.HasBeenNotified()) return;
      port = std::move(text);
      made.Notify();
    }

    absl::Notification made;
    std::string port;  // Empty if the JVM has ended.
  };
  const auto announcement = std::make_shared<Announcement>();
  const auto on_line = [announcement](const std::string& line, bool /*is_stderr*/) {
    constexpr std::string_view kPrefix = "port ";
    if (line.starts_with(kPrefix)) announcement->Make(line.substr(kPrefix.size()));
  };
  JOIST_ASSIGN_OR_RETURN(
      process_,
      ChildProcess::Start(command, {on_line, [announcement] { announcement->Make(""); }}));
  if (!announcement->made.WaitForNotificationWithTimeout(kStartTimeout) ||
      announcement->port.empty()) {
    return absl::FailedPreconditionError(
        Format("A local Flink cluster did not start. It needs Flink 2 and Java 17 or later.{}",
               process_->QuoteLastLines()));
  }
  master_ = "127.0.0.1:" + announcement->port;
  return absl::OkStatus();
}

void LocalFlinkCluster::Stop() {
  master_.clear();
  process_.reset();
  std::error_code ignored;
  if (!directory_.empty()) fs::remove_all(std::exchange(directory_, {}), ignored);
}

}  // namespace joist::internal
