#include "joist/options.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <absl/strings/numbers.h>

#include "joist/model/format.h"

namespace joist {
namespace internal {

// A flag with no value is true.
bool ParseBool(const std::string& text, bool& value) {
  return absl::SimpleAtob(text.empty() ? "true" : text, &value);
}

namespace {

constexpr int kUsageExitCode = 2;

std::vector<Flag> FlagsOf(PipelineOptions& options) {
  return {
      MakeFlag("job_name", options.job_name, "The job's name on the server"),
      MakeFlag("job_endpoint", options.job_endpoint,
               "HOST:PORT of a job server. By default, the job runs inside this process"),
      MakeFlag("environment_type", options.environment_type,
               "Where functions run: LOOPBACK (the default), PROCESS (the default with "
               "--job_endpoint, a master or --stuck_timeout), EXTERNAL or DOCKER"),
      MakeFlag(
          "environment_config", options.environment_config,
          "HOST:PORT of the worker pool for EXTERNAL, the image for DOCKER, or for PROCESS a copy "
          "of this program on the runner's machine"),
      MakeFlag("engine", options.engine, "local, flink, spark, or direct to test a pipeline"),
      MakeFlag("flink_master", options.flink_master,
               "HOST:PORT of Flink's REST API. By default, a local cluster starts"),
      MakeFlag("spark_master", options.spark_master,
               "spark://HOST:PORT. By default, a local cluster starts"),
      MakeFlag("checkpoint_dir", options.checkpoint_dir, "Where Flink or Spark keeps checkpoints"),
      MakeFlag("checkpoint_interval", options.checkpoint_interval,
               "The milliseconds between those checkpoints"),
      MakeFlag("savepoint_path", options.savepoint_path, "A savepoint of Flink's to go on from"),
      MakeFlag("optimizer", options.optimizer, "off, fusion or full"),
      MakeFlag("mode", options.mode,
               "batch, micro-batch or streaming. By default, batch if all input is bounded"),
      MakeFlag("parallelism", options.parallelism, "How many bundles run at once"),
      MakeFlag("memory", options.memory, "The engine's budget, for instance 512MiB"),
      MakeFlag("rebalance", options.rebalance, "Whether idle workers take work from busy ones"),
      MakeFlag("direct_seed", options.direct_seed, "Repeats a run of the direct engine"),
      MakeFlag("stuck_timeout", options.stuck_timeout,
               "The seconds that a bundle may go without any progress"),
      MakeFlag("state_dir", options.state_dir,
               "Keep the job's progress here, and resume it when this program is run again"),
      MakeFlag("productions", options.productions,
               "strong, or weak to pass output on before it is durable"),
      MakeFlag("update", options.update, "Replace the job of this name, and keep its state"),
      MakeFlag("save_failed_bundles", options.save_failed_bundles,
               "A directory for the bundles that fail. `--replay_bundle FILE` runs one again, "
               "alone, as for a debugger"),
      MakeFlag("dump_pipeline", options.dump_pipeline,
               "Write the pipeline to this file, for `joist explain`, and do not run it"),
      MakeFlag("detach", options.detach, "Print the job's id and exit once it is submitted"),
      MakeFlag("verbose", options.verbose, "Print the job's messages and the stages that ran"),
  };
}

std::string Spellings(const std::string& name) {
  std::string underscored = name;
  std::string dashed = name;
  std::replace(underscored.begin(), underscored.end(), '-', '_');
  std::replace(dashed.begin(), dashed.end(), '_', '-');
  return dashed == underscored ? "--" + name : Format("--{},--{}", underscored, dashed);
}

void AddFlag(CLI::App& app, const Flag& flag, const std::string& group) {
  const auto assign = [&flag](const CLI::results_t& texts) {
    if (flag.clear) flag.clear();
    for (const std::string& text : texts) {
      if (flag.assign(text)) continue;
      throw CLI::ValidationError(
          Format("--{} takes a value of type {}, and '{}' is not one", flag.name, flag.type, text));
    }
    return true;
  };
  CLI::Option* const option = app.add_option(Spellings(flag.name), assign, flag.help);
  option->type_name(flag.type)->required(flag.is_required)->group(group);
  if (flag.type == "BOOL") {
    option->expected(0, 1);
  } else {
    option->default_str(flag.default_text);
  }
  option->multi_option_policy(flag.clear ? CLI::MultiOptionPolicy::TakeAll
                                         : CLI::MultiOptionPolicy::TakeLast);
}

}  // namespace
}  // namespace internal

PipelineOptions OptionParser::Parse(int argc, const char* const* argv,
                                    PipelineOptions defaults) const {
  const std::string program = std::filesystem::path(argv[0]).filename();
  const std::vector<internal::Flag> pipeline_flags = internal::FlagsOf(defaults);
  CLI::App app(description_, program);
  try {
    for (const internal::Flag& flag : flags_) internal::AddFlag(app, flag, "Options");
    for (const internal::Flag& flag : pipeline_flags)
      internal::AddFlag(app, flag, "Pipeline options");
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    std::fputs(app.help().c_str(), stdout);
    std::exit(EXIT_SUCCESS);
  } catch (const CLI::Error& error) {
    // A mistyped flag also makes a required one go missing, and the former is the cause.
    const std::vector<std::string> unknown = app.remaining();
    const std::string reason =
        unknown.empty() ? error.what() : internal::Format("unknown argument '{}'", unknown.front());
    std::fprintf(stderr, "%s: %s. Run with --help for the options.\n", program.c_str(),
                 reason.c_str());
    std::exit(internal::kUsageExitCode);
  }
  return defaults;
}

}  // namespace joist
