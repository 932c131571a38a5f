// Runs one of the batch benchmarks' pipelines.

#include <cstdlib>
#include <iostream>
#include <map>
#include <string>

#include "joist/pipeline.h"
#include "workloads.h"

namespace joist::bench {
namespace {

OptionParser ParserFor(std::string& workload, Settings& settings) {
  OptionParser parser("Runs one of the pipelines that integration/bench/batch.py measures.");
  parser.Required("workload", workload,
                  "flume, group, side_iterable, side_map, slow_restriction or slow_elements");
  parser.Required("output", settings.output, "The directory to write to");
  parser.Optional("input", settings.input, "flume: the input files' path, less the last digit");
  parser.Optional("records", settings.table.records, "The records of the generated table");
  parser.Optional("keys", settings.table.keys, "Its distinct keys");
  parser.Optional("value_words", settings.table.value_words, "The 8-byte words of each value");
  parser.Optional("passes", settings.passes, "How often each group is read");
  parser.Optional("lookup_stride", settings.lookup_stride, "side_map: the step between keys");
  parser.Optional("work_micros", settings.work_micros, "slow_*: the CPU time for each record");
  parser.Optional("trap_directory", settings.trap.directory,
                  "slow_*: an empty directory. The first bundle then waits until it is split");
  parser.Optional("trap_failure", settings.trap.failure, "Then it fails once: throw or crash");
  parser.Optional("hold_until", settings.hold_until, "Grouping waits until this file exists");
  return parser;
}

int Main(int argc, char** argv) {
  const std::map<std::string, void (*)(const PBegin&, const Settings&)> workloads = {
      {"flume", FlumeExample},
      {"group", Group},
      {"side_iterable", SideIterable},
      {"side_map", SideMap},
      {"slow_restriction", SlowRestriction},
      {"slow_elements", SlowElements},
  };
  std::string name;
  Settings settings;
  const Pipeline pipeline(ParserFor(name, settings).Parse(argc, argv));
  if (!workloads.contains(name)) {
    std::cerr << "There is no workload '" << name << "'. Run with --help for the list.\n";
    return EXIT_FAILURE;
  }
  if (settings.table.keys < 1 || settings.table.value_words < 1 || settings.lookup_stride < 1) {
    std::cerr << "--keys, --value_words and --lookup_stride must be positive.\n";
    return EXIT_FAILURE;
  }
  workloads.at(name)(pipeline, settings);
  return pipeline.Run().Report();
}

}  // namespace
}  // namespace joist::bench

int main(int argc, char** argv) {
  joist::Init(argc, argv);
  return joist::bench::Main(argc, argv);
}
