#include "joist/options.h"

#include <sys/wait.h>

#include "surroundings.h"

namespace joist::test {
namespace {

struct Program {
  PipelineOptions Parse(std::vector<const char*> arguments, const PipelineOptions& defaults = {}) {
    arguments.insert(arguments.begin(), "bin/program");
    OptionParser parser("What it does.");
    parser.Required("input_file", input, "What to read")
        .Optional("offset", offset, "Where to start")
        .Optional("port", port, "Where to listen")
        .Optional("error-rate", rate, "How often to fail")
        .Optional("quick", quick, "Whether to hurry")
        .Optional("limit", limit, "When to stop")
        .Optional("tag", tags, "What to add");
    return parser.Parse(static_cast<int>(arguments.size()), arguments.data(), defaults);
  }

  std::string input;
  int64_t offset = 42;
  uint16_t port = 80;
  double rate = 0.25;
  bool quick = false;
  std::optional<int> limit;
  std::vector<std::string> tags{"default"};
};

// Parses in a child process, which is expected to exit with `code`. Returns what it printed.
std::string LastWords(const std::vector<const char*>& arguments, int descriptor, int code) {
  int status = -1;
  std::string text = Capture(descriptor, [&] {
    const pid_t child = fork();
    if (child == 0) {
      // The child has none of the threads that static destructors would wait for.
      const auto exit_at_once = [](int exit_code, void* /*argument*/) {
        std::fflush(nullptr);
        std::_Exit(exit_code);
      };
      on_exit(exit_at_once, nullptr);
      Program().Parse(arguments);
      std::_Exit(99);
    }
    waitpid(child, &status, 0);
  });
  CHECK(WIFEXITED(status));
  CHECK(WEXITSTATUS(status) == code);
  return text;
}

TEST_CASE("flags that are left out keep their defaults") {
  Program program;
  const PipelineOptions options = program.Parse({"--input_file", "in"}, {.memory = "1GiB"});
  CHECK(program.offset == 42);
  CHECK_FALSE(program.quick);
  CHECK_FALSE(program.limit);
  CHECK(program.tags == std::vector<std::string>{"default"});
  CHECK(options.memory == "1GiB");
  CHECK_FALSE(options.parallelism);
}

TEST_CASE("flags are read as their types, with dashes or underscores") {
  Program program;
  const PipelineOptions options = program.Parse(
      {"--input-file=a b", "--offset", "-5000000000", "--error_rate", "1e-3", "--quick", "--limit",
       "0", "--job-endpoint", "host:1", "--rebalance=false", "--parallelism=3", "--verbose"});
  CHECK(program.input == "a b");
  CHECK(program.offset == -5'000'000'000);
  CHECK(program.rate == 0.001);
  CHECK(program.quick);
  CHECK(program.limit == 0);
  CHECK(options.job_endpoint == "host:1");
  CHECK(options.rebalance == false);
  CHECK(options.parallelism == 3);
  CHECK(options.verbose);
}

TEST_CASE("a repeated flag replaces its default, and of any other the last counts") {
  Program program;
  program.Parse({"--tag", "a,b", "--input_file", "old", "--tag=[c]", "--input-file", "new", "--tag",
                 "", "--quick", "--quick", "no"});
  CHECK(program.tags == std::vector<std::string>{"a,b", "[c]", ""});
  CHECK(program.input == "new");
  CHECK_FALSE(program.quick);
}

TEST_CASE("help lists the program's flags with their defaults, and the pipeline's") {
  const std::string help = LastWords({"--help"}, STDOUT_FILENO, EXIT_SUCCESS);
  for (const char* part : {"What it does.", "--input_file", "What to read", "REQUIRED", "42",
                           "NUMBER", "0.25", "--job_endpoint"}) {
    CHECK_THAT(help, HasText(part));
  }
}

TEST_CASE("a mistake on the command line ends the program with one line") {
  const auto check = [](const std::vector<const char*>& arguments, const std::string& cause) {
    const std::string error = LastWords(arguments, STDERR_FILENO, 2);
    CHECK_THAT(error, HasText("program: ") && HasText(cause));
    CHECK(error.find('\n') == error.size() - 1);
  };
  check({}, "--input_file is required");
  check({"--input_fiel", "in"}, "unknown argument '--input_fiel'");
  check({"--input_file"}, "--input_file");
  check({"--input_file", "a", "b"}, "unknown argument 'b'");
  check({"--input_file=in", "--offset=1.5"},
        "--offset takes a value of type INT, and '1.5' is not");
  check({"--input_file=in", "--port=65536"}, "'65536'");
  check({"--input_file=in", "--port=-1"}, "'-1'");
  check({"--input_file=in", "--quick=maybe"}, "'maybe'");
}

}  // namespace
}  // namespace joist::test
