// The `joist` command.

#include <cstdlib>
#include <exception>
#include <filesystem>
#include <iostream>
#include <string>

#include <CLI/CLI.hpp>
#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>

#include "commands.h"
#include "joist/fnapi/boot.h"

namespace joist::internal {
namespace {

constexpr int kUsageError = 2;
constexpr int kMaxWorkers = 4'096;

// Their failures reach the user as statuses. GRPC_VERBOSITY brings the logs back.
void SilenceLibraries() {
  if (std::getenv("GRPC_VERBOSITY") != nullptr) return;
  gpr_set_log_function([](gpr_log_func_args* /*entry*/) {});
  google::protobuf::SetLogHandler(nullptr);
}

CLI::App* AddServe(CLI::App& app, ServeFlags& flags) {
  CLI::App* const serve = app.add_subcommand("serve", "Run a job server on 127.0.0.1");
  serve->add_option("--port", flags.port, "Of the Job and Artifact APIs; 0 picks a free one")
      ->check(CLI::Range(0, 65'535))
      ->capture_default_str();
  serve
      ->add_option("--workers", flags.workers, "Bundles that run at once; by default, one per core")
      ->check(CLI::Range(1, kMaxWorkers));
  serve->add_option("--memory", flags.memory, "The budget for the data of all jobs")
      ->capture_default_str();
  serve->add_option("--temp-dir,--temp_dir", flags.temp_directory,
                    "For staged and spilled files; by default, $TMPDIR");
  serve->add_option("--state-dir,--state_dir", flags.state_directory,
                    "Keep jobs here, with all their files, so that they outlive the server");

  const auto add_default = [&](const char* spellings, const char* name, const char* help) {
    serve->add_option(spellings, flags.default_options[name], help)->group("Defaults for jobs");
  };
  add_default("--engine", "engine", "local or direct");
  add_default("--optimizer", "optimizer", "off, fusion or full");
  add_default("--mode", "mode", "batch, micro-batch or streaming");
  add_default("--productions", "productions", "strong or weak");
  add_default("--parallelism", "parallelism", "The most bundles of one job that run at once");
  add_default("--rebalance", "rebalance", "true or false");
  add_default("--direct-seed,--direct_seed", "direct_seed", "The seed of the direct engine");
  add_default("--worker-start-timeout,--worker_start_timeout", "worker_start_timeout",
              "The seconds that a worker has to connect");
  serve
      ->add_flag("--without-docker,--without_docker", flags.default_options["without_docker"],
                 "Run the SDKs' own images with this machine's Python and Java")
      ->group("Defaults for jobs");
  return serve;
}

CLI::App* AddDrain(CLI::App& app, DrainFlags& flags) {
  CLI::App* const drain =
      app.add_subcommand("drain", "Stop a job's sources, and let it finish what they have read");
  drain->add_option("job", flags.job_id, "The job's id")->type_name("JOB_ID")->required();
  drain->add_option("--job-endpoint,--job_endpoint", flags.job_endpoint, "The job's server")
      ->capture_default_str();
  return drain;
}

CLI::App* AddExplain(CLI::App& app, ExplainFlags& flags) {
  CLI::App* const explain = app.add_subcommand("explain", "Show a pipeline and its plan");
  explain->add_option("pipeline", flags.subject, "A serialized Pipeline proto, or a job id")
      ->type_name("FILE|JOB_ID")
      ->required();
  explain->add_option("--job-endpoint,--job_endpoint", flags.job_endpoint, "The job's server")
      ->capture_default_str();
  explain->add_option("--format", flags.format, "text, json or dot")->capture_default_str();
  explain->add_option("--optimizer", flags.optimizer,
                      "off, fusion or full; by default, the job's own level, or full");
  return explain;
}

CLI::App* AddBoot(CLI::App& app, BootRequest& request) {
  CLI::App* const boot = app.add_subcommand(
      "boot", "Start a Python, Java or Go worker. For a PROCESS environment, name joist-boot");
  boot->add_option("--id", request.worker_id, "The runner's name for the worker")->required();
  boot->add_option("--provision_endpoint", request.provision_endpoint, "HOST:PORT")->required();
  const char* const fallback = "HOST:PORT, if the provision service names none";
  boot->add_option("--control_endpoint", request.control_endpoint, fallback);
  boot->add_option("--logging_endpoint", request.logging_endpoint, fallback);
  boot->add_option("--artifact_endpoint", request.artifact_endpoint, fallback);
  boot->add_option("--semi_persist_dir", request.semi_persist_directory, "For the worker's files")
      ->capture_default_str();
  boot->add_option("--sdk", request.sdk, "By default, the one that made the environment")
      ->check(CLI::IsMember({"python", "java", "go"}))
      ->envname("JOIST_SDK");
  return boot;
}

// Its arguments, --help among them, are left for the kit to read.
CLI::App* AddConform(CLI::App& app) {
  CLI::App* const conform = app.add_subcommand("conform", "Test a job server against the model");
  conform->prefix_command()->set_help_flag();
  return conform;
}

int Main(int argc, char** argv) {
  CLI::App app("Joist runs Apache Beam pipelines.", "joist");
  app.set_version_flag("--version", "joist " JOIST_VERSION);
  app.require_subcommand(0, 1);
  ServeFlags serve_flags;
  DrainFlags drain_flags;
  ExplainFlags explain_flags;
  const CLI::App* const serve = AddServe(app, serve_flags);
  const CLI::App* const drain = AddDrain(app, drain_flags);
  const CLI::App* const explain = AddExplain(app, explain_flags);
  const CLI::App* const conform = AddConform(app);
  BootRequest boot_request;
  CLI::App* const boot = AddBoot(app, boot_request);
  const bool is_called_boot = std::filesystem::path(argv[0]).filename() == "joist-boot";
  try {
    (is_called_boot ? *boot : app).parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    std::cerr << "joist: " << error.what() << ". See --help.\n";
    return kUsageError;
  }
  if (!serve->parsed() && !drain->parsed() && !explain->parsed() && !boot->parsed() &&
      !conform->parsed()) {
    std::cerr << "joist: Name a command: boot, conform, drain, serve or explain. See --help.\n";
    return kUsageError;
  }

  SilenceLibraries();
  absl::Status status;
  if (serve->parsed()) status = RunServe(serve_flags);
  if (drain->parsed()) status = RunDrain(drain_flags);
  if (explain->parsed()) status = RunExplain(explain_flags);
  if (conform->parsed()) status = RunConform({argv + 2, argv + argc});
  if (boot->parsed()) status = Boot(boot_request);
  if (status.ok()) return EXIT_SUCCESS;
  std::cerr << "joist: " << status.message() << '\n';
  return EXIT_FAILURE;
}

}  // namespace
}  // namespace joist::internal

int main(int argc, char** argv) {
  try {
    return joist::internal::Main(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "joist: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
