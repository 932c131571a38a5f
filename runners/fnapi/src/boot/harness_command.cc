#include "boot/harness_command.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <iomanip>
#include <optional>
#include <sstream>

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <google/protobuf/util/json_util.h>

#include "boot/python_boot.h"
#include "joist/fnapi/child_process.h"
#include "joist/fnapi/spawn.h"
#include "joist/model/format.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

namespace fs = std::filesystem;

constexpr absl::Duration kCheckTimeout = absl::Seconds(30);

absl::Status WriteFile(const fs::path& path, const std::string& contents) {
  std::ofstream file(path, std::ios::binary);
  file << contents;
  file.close();
  if (file) return absl::OkStatus();
  return absl::FailedPreconditionError(Format("Cannot write the worker's file {}.", path.string()));
}

// `action` is one of those in python_boot.py.
Command PythonBoot(const char* action, const SdkImage& sdk) {
  const std::string chosen = Variable("JOIST_PYTHON");
  return {.arguments = {chosen.empty() ? "python3" : chosen, "-c", kPythonBoot, action,
                        sdk.language_version, sdk.beam_version}};
}

absl::Status CheckPython(const SdkImage& sdk) {
  const absl::Status status = RunToEnd(PythonBoot("check", sdk), kCheckTimeout).status();
  if (status.ok()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      Format("This machine cannot run the pipeline's Python workers. {}\n"
             "JOIST_PYTHON names the interpreter, which is otherwise python3.",
             status.message()));
}

std::string JavaProgram() {
  const std::string home = Variable("JAVA_HOME");
  return home.empty() ? "java" : home + "/bin/java";
}

// From the first line of `java --version`, such as "openjdk 17.0.15 2025-04-15".
absl::StatusOr<int> HostJavaVersion() {
  JOIST_ASSIGN_OR_RETURN(const std::deque<std::string> lines,
                         RunToEnd({.arguments = {JavaProgram(), "--version"}}, kCheckTimeout));
  std::istringstream words(lines.empty() ? "" : lines.front());
  std::string vendor;
  if (int version = 0; words >> vendor >> version) return version;
  return absl::FailedPreconditionError(Format("'{}' gives no version.", JavaProgram()));
}

// A client that does not run on a long-term release names the image of the next one.
int OldestJavaOf(int image_version) {
  constexpr std::array kLongTermReleases = {11, 17, 21, 25};
  const auto* const release = std::ranges::find(kLongTermReleases, image_version);
  const bool follows_one =
      release != kLongTermReleases.begin() && release != kLongTermReleases.end();
  return follows_one ? *std::prev(release) + 1 : image_version;
}

// The harness is among the pipeline's own jars, so there is no version of Beam to compare.
absl::Status CheckJava(const SdkImage& sdk) {
  int image_version = 0;
  if (!absl::SimpleAtoi(sdk.language_version, &image_version)) return absl::OkStatus();
  const int needed = OldestJavaOf(image_version);
  const absl::StatusOr<int> found = HostJavaVersion();
  if (found.ok() && *found >= needed) return absl::OkStatus();
  const std::string problem = found.ok() ? Format("'{}' is Java {}.", JavaProgram(), *found)
                                         : std::string(found.status().message());
  return absl::FailedPreconditionError(
      Format("The pipeline's workers need Java {} or newer. {}\nSet JAVA_HOME to such a one.",
             needed, problem));
}

// Python and Java read a text-format ApiServiceDescriptor for each endpoint.
void AddEndpointVariables(const fn_pb::ProvisionInfo& info, Command& command) {
  command.variables["CONTROL_API_SERVICE_DESCRIPTOR"] = info.control_endpoint().ShortDebugString();
  command.variables["LOGGING_API_SERVICE_DESCRIPTOR"] = info.logging_endpoint().ShortDebugString();
  if (info.status_endpoint().url().empty()) return;
  command.variables["STATUS_API_SERVICE_DESCRIPTOR"] = info.status_endpoint().ShortDebugString();
}

// gRPC would send even a connection to this machine through a proxy that the environment names.
std::string HostsWithoutProxy() {
  std::string hosts = Variable("no_grpc_proxy");
  if (hosts.empty()) hosts = Variable("no_proxy");
  return hosts + (hosts.empty() ? "" : ",") + "127.0.0.1,localhost";
}

Command PythonCommand(const HarnessSetup& setup) {
  Command command = PythonBoot("run", setup.sdk);
  command.variables["no_grpc_proxy"] = HostsWithoutProxy();
  command.variables["WORKER_ID"] = setup.worker_id;
  command.variables["SEMI_PERSISTENT_DIRECTORY"] = setup.directory;
  AddEndpointVariables(setup.info, command);
  return command;
}

// The values of a pipeline option that is a list, if it is set.
std::optional<std::vector<std::string>> ListOption(const fn_pb::ProvisionInfo& info,
                                                   const char* option) {
  const auto& options = info.pipeline_options().fields();
  const auto list = options.find(Format("beam:option:{}:v1", option));
  if (list == options.end() || !list->second.has_list_value()) return std::nullopt;
  std::vector<std::string> values;
  for (const google::protobuf::Value& value : list->second.list_value().values()) {
    values.push_back(value.string_value());
  }
  return values;
}

void AddFlagForEach(const fn_pb::ProvisionInfo& info, const char* option, const char* flag,
                    Command& command) {
  for (const std::string& value : ListOption(info, option).value_or(std::vector<std::string>())) {
    command.arguments.push_back(Format("{}={}", flag, value));
  }
}

// Avro refuses to decode the classes that it keeps as strings, unless they are named. The default
// is that of Beam's image.
std::string AvroFlag(const fn_pb::ProvisionInfo& info) {
  const std::vector<std::string> usual{"java.math.BigDecimal", "java.math.BigInteger",
                                       "java.net.URI",         "java.net.URL",
                                       "java.io.File",         "java.lang.Integer"};
  return "-Dorg.apache.avro.SERIALIZABLE_CLASSES=" +
         absl::StrJoin(ListOption(info, "avro_serializable_classes").value_or(usual), ",");
}

// The class path is given in a file, since it can be longer than an argument may be.
absl::Status WriteClassPath(const HarnessSetup& setup, const fs::path& path) {
  std::vector<std::string> entries;
  for (const StagedFile& file : setup.files) entries.push_back(file.path);
  if (std::string own = Variable("CLASSPATH"); !own.empty()) entries.push_back(std::move(own));
  std::ostringstream arguments;
  arguments << "-cp " << std::quoted(absl::StrJoin(entries, ":"));
  return WriteFile(path, arguments.str());
}

absl::StatusOr<Command> JavaCommand(const HarnessSetup& setup) {
  const fs::path class_path = setup.directory / "class_path";
  JOIST_RETURN_IF_ERROR(WriteClassPath(setup, class_path));
  // No collector is chosen here, since the JVM would refuse another in JAVA_TOOL_OPTIONS. It writes
  // such refusals to standard output unless told otherwise.
  Command command{.arguments = {JavaProgram(), "@" + class_path.string(),
                                "-XX:+DisplayVMOutputToStderr", "-XX:-OmitStackTraceInFastThrow"},
                  .variables = {{"HARNESS_ID", setup.worker_id}}};
  AddFlagForEach(setup.info, "jdk_add_open_modules", "--add-opens", command);
  AddFlagForEach(setup.info, "jdk_add_root_modules", "--add-modules", command);
  command.arguments.push_back(AvroFlag(setup.info));
  command.arguments.emplace_back("org.apache.beam.fn.harness.FnHarness");
  AddEndpointVariables(setup.info, command);
  return command;
}

absl::StatusOr<Command> GoCommand(const HarnessSetup& setup) {
  const auto binary = std::ranges::find_if(setup.files, &StagedFile::is_go_worker);
  if (binary == setup.files.end()) {
    return absl::InvalidArgumentError("The Go pipeline staged no worker. Pass --worker_binary.");
  }
  return Command{.arguments = {binary->path, "--worker=true", "--id=" + setup.worker_id,
                               "--control_endpoint=" + setup.info.control_endpoint().url(),
                               "--logging_endpoint=" + setup.info.logging_endpoint().url(),
                               "--semi_persist_dir=" + setup.directory.string()},
                 .variables = {{"STATUS_ENDPOINT", setup.info.status_endpoint().url()}}};
}

absl::StatusOr<Command> CommandForLanguage(const HarnessSetup& setup) {
  if (setup.sdk.language == SdkLanguage::kPython) return PythonCommand(setup);
  return setup.sdk.language == SdkLanguage::kJava ? JavaCommand(setup) : GoCommand(setup);
}

}  // namespace

absl::Status CheckHostVersions(const SdkImage& sdk) {
  if (sdk.language == SdkLanguage::kPython) return CheckPython(sdk);
  if (sdk.language == SdkLanguage::kJava) return CheckJava(sdk);
  return absl::OkStatus();  // A Go worker is a whole program.
}

absl::StatusOr<Command> PrepareHarness(const HarnessSetup& setup) {
  std::string options;
  if (!google::protobuf::util::MessageToJsonString(setup.info.pipeline_options(), &options).ok()) {
    return absl::InvalidArgumentError("The pipeline options cannot be written as JSON.");
  }
  const fs::path options_file = setup.directory / "pipeline_options.json";
  JOIST_RETURN_IF_ERROR(WriteFile(options_file, options));

  JOIST_ASSIGN_OR_RETURN(Command command, CommandForLanguage(setup));
  command.variables["PIPELINE_OPTIONS_FILE"] = options_file;
  command.variables["RUNNER_CAPABILITIES"] = absl::StrJoin(setup.info.runner_capabilities(), " ");
  return command;
}

}  // namespace joist::internal
