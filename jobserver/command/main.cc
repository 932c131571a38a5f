// The `joist` command.

#include <cstdlib>
#include <exception>
#include <iostream>
#include <string>

#include <CLI/CLI.hpp>
#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>

#include "commands.h"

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

  const auto add_default = [&](const char* spellings, const char* name, const char* help) {
    serve->add_option(spellings, flags.default_options[name], help)->group("Defaults for jobs");
  };
  add_default("--engine", "engine", "local or direct");
  add_default("--optimizer", "optimizer", "off, fusion or full");
  add_default("--mode", "mode", "batch, micro-batch or streaming");
  add_default("--parallelism", "parallelism", "The most bundles of one job that run at once");
  add_default("--rebalance", "rebalance", "true or false");
  add_default("--direct-seed,--direct_seed", "direct_seed", "The seed of the direct engine");
  return serve;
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

int Main(int argc, char** argv) {
  CLI::App app("Joist runs Apache Beam pipelines.", "joist");
  app.set_version_flag("--version", "joist " JOIST_VERSION);
  app.require_subcommand(0, 1);
  ServeFlags serve_flags;
  ExplainFlags explain_flags;
  const CLI::App* const serve = AddServe(app, serve_flags);
  const CLI::App* const explain = AddExplain(app, explain_flags);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    std::cerr << "joist: " << error.what() << ". See --help.\n";
    return kUsageError;
  }
  if (!serve->parsed() && !explain->parsed()) {
    std::cerr << "joist: Name a command, serve or explain. See --help.\n";
    return kUsageError;
  }

  SilenceLibraries();
  const absl::Status status = serve->parsed() ? RunServe(serve_flags) : RunExplain(explain_flags);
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
