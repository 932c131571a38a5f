// `joist conform`: runs the conformance cases on a Beam job server.

#include <fnmatch.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <stdexcept>

#include "cases/cases.h"
#include "joist/model/format.h"
#include "kit/isolation.h"
#include "kit/report.h"
#include "kit/trial.h"

namespace joist::internal::conformance {
namespace {

// The kit itself could not do its work. Status 1 means that a case did not pass.
constexpr int kTrouble = 2;

struct Settings {
  Lines filters;
  bool list = false;
  int timeout = 30;
  std::string json;
  std::string junit;
  std::string shared_dir;
  PipelineOptions pipeline;
};

Settings ParseSettings(int argc, char** argv) {
  Settings settings;
  OptionParser parser("Tests the Beam job server at --job_endpoint against the model.");
  parser.Optional("filter", settings.filters,
                  "A group, a topic such as when/late, a case, or a glob. May be repeated");
  parser.Optional("list", settings.list, "Print the names of the cases, and do not run them");
  parser.Optional("timeout", settings.timeout, "The seconds that each case may take");
  parser.Optional("json", settings.json, "Also write the results to this file, as JSON");
  parser.Optional("junit", settings.junit, "Also write the results to this file, as JUnit XML");
  parser.Optional("shared_dir", settings.shared_dir,
                  "A directory that workers of another user or machine can write to as well");
  settings.pipeline = parser.Parse(argc, argv, {.environment_type = "LOOPBACK"});
  return settings;
}

void CheckSettings(const Settings& settings) {
  if (settings.pipeline.job_endpoint.empty()) {
    throw std::runtime_error("name the job server to test with --job_endpoint HOST:PORT");
  }
  if (settings.pipeline.detach || !settings.pipeline.dump_pipeline.empty()) {
    throw std::runtime_error("a case must run to its end: leave out --detach and --dump_pipeline");
  }
  if (settings.timeout < 1) throw std::runtime_error("--timeout must be at least 1");
}

bool Matches(const std::string& filter, const Case& test) {
  return fnmatch(filter.c_str(), test.name.c_str(), FNM_LEADING_DIR) == 0;
}

Cases SelectCases(const Lines& filters) {
  Cases cases = AllCases();
  if (filters.empty()) return cases;
  for (const std::string& filter : filters) {
    if (std::ranges::none_of(cases, [&](const Case& test) { return Matches(filter, test); })) {
      throw std::runtime_error(Format("--filter '{}' matches no case: see --list", filter));
    }
  }
  std::erase_if(cases, [&](const Case& test) {
    return std::ranges::none_of(filters, [&](const auto& filter) { return Matches(filter, test); });
  });
  return cases;
}

void WriteIfAsked(const std::string& path, const std::string& text) {
  if (!path.empty() && !(std::ofstream(path) << text << std::flush)) {
    throw std::runtime_error(Format("cannot write {}", path));
  }
}

Results RunCases(const Cases& cases, const Settings& settings) {
  namespace fs = std::filesystem;
  Isolation isolation(settings.shared_dir, std::chrono::seconds(settings.timeout),
                      settings.pipeline.verbose);
  const std::string& endpoint = settings.pipeline.job_endpoint;
  const Verdict server = isolation.Run([&](const fs::path&) { return CheckServer(endpoint); });
  if (server.outcome != Outcome::kPassed) {
    throw std::runtime_error(Format("cannot reach a job server at {}", endpoint));
  }

  Results results;
  for (const Case& test : cases) {
    const auto start = std::chrono::steady_clock::now();
    const Verdict verdict = isolation.Run(
        [&](const fs::path& directory) { return Try(test, settings.pipeline, {directory}); });
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    results.push_back({test.name, verdict, time.count()});
    std::cout << ToText(results.back()) << std::flush;
  }
  return results;
}

int Main(const Settings& settings) {
  const Cases cases = SelectCases(settings.filters);
  if (settings.list) {
    for (const Case& test : cases) std::cout << test.name << '\n';
    return EXIT_SUCCESS;
  }
  CheckSettings(settings);
  // A bad path should not cost a whole run.
  WriteIfAsked(settings.json, "");
  WriteIfAsked(settings.junit, "");

  const Results results = RunCases(cases, settings);
  std::cout << '\n' << ToTable(results);
  WriteIfAsked(settings.json, ToJson(results));
  WriteIfAsked(settings.junit, ToJUnit(results));
  const bool all_passed = std::ranges::all_of(
      results, [](const CaseResult& result) { return result.verdict.outcome == Outcome::kPassed; });
  return all_passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace joist::internal::conformance

int main(int argc, char** argv) {
  namespace conformance = joist::internal::conformance;
  joist::Init(argc, argv);
  try {
    return conformance::Main(conformance::ParseSettings(argc, argv));
  } catch (const std::exception& error) {
    std::cerr << "joist conform: " << error.what() << '\n';
    return conformance::kTrouble;
  }
}
