// Failures of real worker processes, and interrupts.

#include <sys/resource.h>

#include <csignal>
#include <numeric>

#include "engines.h"
#include "joist/harness/user_metrics.h"
#include "joist/io/text.h"
#include "joist/transforms/create.h"
#include "surroundings.h"

namespace joist::test {
namespace {

constexpr int kElements = 2000;

// Long, so that much of a failing attempt's output has already left its worker.
std::string LineOf(int number) { return std::to_string(number) + std::string(1000, '.'); }

// 0 for the first caller in any process, then 1, and so on.
int TakeTicket(const std::string& directory) {
  int ticket = 0;
  while (!std::filesystem::create_directory(directory + "/" + std::to_string(ticket))) ++ticket;
  return ticket;
}

// Where a job's workers leave their traces. While it lives, it also holds the TMPDIR.
class Traces {
 public:
  Traces() { setenv("TMPDIR", temporary_.path().c_str(), /*replace=*/1); }
  Traces(const Traces&) = delete;
  Traces& operator=(const Traces&) = delete;
  ~Traces() { setenv("TMPDIR", outer_temporary_.c_str(), /*replace=*/1); }

  void CheckNothingIsLeft() const {
    CAPTURE(temporary_.Names());
    CHECK(temporary_.Names().empty());
    CHECK_FALSE(processes.Names().empty());
    for (const std::string& id : processes.Names()) {
      if (std::stoi(id) != getpid()) CHECK_FALSE(std::filesystem::exists("/proc/" + id));
    }
  }

  const ScratchDirectory tickets;
  const ScratchDirectory processes;  // An entry for the id of each.
  const ScratchDirectory output;

 private:
  const std::string outer_temporary_ = std::filesystem::temp_directory_path();
  const ScratchDirectory temporary_;
};

void RecordProcess(const std::string& directory) {
  std::filesystem::create_directory(directory + "/" + std::to_string(getpid()));
}

constexpr int kStackOverflow = -1;  // In place of a signal's number.

size_t Recurse(size_t depth) {
  const volatile size_t kept = depth;
  return kept == 0 ? 0 : Recurse(depth + 1) + kept;
}

// Fails on the last element, the first few times that it gets there.
struct Fragile {
  void Setup() const {
    RecordProcess(processes);
    const rlimit no_core_file{};
    setrlimit(RLIMIT_CORE, &no_core_file);
  }

  std::string operator()(int number) const {
    static const Counter seen("retry", "seen");
    seen.Add();
    if (number == kElements - 1 && TakeTicket(tickets) < failures) Fail();
    return LineOf(number);
  }

  void Fail() const {
    if (signal == 0) throw std::runtime_error("the last straw");
    if (signal == SIGABRT) std::abort();
    if (signal == kStackOverflow) Recurse(1);
    std::raise(signal);
  }

  std::string tickets;
  std::string processes;
  int signal = 0;  // Or none, for an exception.
  int failures = 0;
};

constexpr int kAppliedAt = __LINE__ + 7;

PipelineResult RunFragile(const Traces& traces, int signal, int failures, const WriteText& write) {
  std::vector<int> numbers(kElements);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Pipeline pipeline({.environment_type = "PROCESS", .parallelism = 1});
  const auto map = Map(Fragile{traces.tickets.path(), traces.processes.path(), signal, failures});
  pipeline | Create(numbers) | Named("Format", map) | write;
  return pipeline.Run();
}

TEST_CASE("three failed attempts leave the output and the committed counters exact") {
  const int signal = GENERATE(0, SIGSEGV, SIGABRT, SIGKILL);
  const bool shuffles = GENERATE(false, true);
  const Traces traces;
  const WriteText write(traces.output / "p");

  const PipelineResult result =
      RunFragile(traces, signal, 3, shuffles ? write.WithShards(2) : write);

  CAPTURE(signal, shuffles, result.error);
  REQUIRE(result.ok());
  std::multiset<std::string> expected;
  for (int i = 0; i < kElements; ++i) expected.insert(LineOf(i));
  CHECK((traces.output.Lines() == expected));
  CHECK(result.metrics.CounterTotal("retry", "seen") == kElements);
  CHECK(traces.tickets.Names().size() == 4);
  CHECK(traces.processes.Names().size() == 4);
  traces.CheckNothingIsLeft();
}

TEST_CASE("the fourth failure ends the job, naming the transform, its line and the cause") {
  const auto [signal, cause] =
      GENERATE(table<int, std::string>({{0, "the last straw"},
                                        {SIGSEGV, "Segmentation fault"},
                                        {SIGABRT, "Aborted"},
                                        {kStackOverflow, "Segmentation fault"}}));
  const Traces traces;

  const PipelineResult result = RunFragile(traces, signal, 99, WriteText(traces.output / "p"));

  CHECK(result.state == PipelineResult::State::kFailed);
  CHECK_THAT(result.error, HasText("after 4 attempts") && HasText(cause));
  CHECK_THAT(result.error, HasText("'Format' (retry_test.cc:" + std::to_string(kAppliedAt) + ")"));
  CHECK(result.metrics.CounterTotal("retry", "seen") == 0);
  CHECK(traces.tickets.Names().size() == 4);
  CHECK(traces.output.Names().empty());
  traces.CheckNothingIsLeft();
}

TEST_CASE("a worker that is killed outright is reported with the transforms of its stage") {
  const Traces traces;

  const PipelineResult result = RunFragile(traces, SIGKILL, 99, WriteText(traces.output / "p"));

  CHECK_THAT(result.error, HasText("after 4 attempts") && HasText("'Format'") && HasText("Killed"));
  CHECK(traces.output.Names().empty());
  traces.CheckNothingIsLeft();
}

// Never ends. Once it has written something, it signals the program that submitted it.
struct Endless {
  static OffsetRange InitialRestriction(int /*element*/) { return {0, int64_t{1} << 40}; }

  Continuation Process(int /*element*/, RestrictionTracker<OffsetRange>& tracker,
                       Emitter<std::string>& emit) const {
    RecordProcess(processes);
    const int64_t position = tracker.restriction().begin;
    if (!tracker.TryClaim(position)) return Continuation::Stop();
    emit("line");
    if (position == 1) kill(submitter, signal);
    return Continuation::Resume(Duration(10));
  }

  std::string processes;
  pid_t submitter = 0;
  int signal = 0;
};

TEST_CASE("an interrupt cancels an embedded job and leaves nothing") {
  const auto [environment, signal] = GENERATE(
      table<std::string, int>({{"LOOPBACK", SIGINT}, {"PROCESS", SIGINT}, {"PROCESS", SIGTERM}}));
  const Traces traces;
  const Pipeline pipeline({.environment_type = environment});
  pipeline | Create({1}) | ParDo(Endless{traces.processes.path(), getpid(), signal}) |
      WriteText(traces.output / "p");

  const auto catch_handler = std::signal(signal, SIG_DFL);
  const PipelineResult result = pipeline.Run();
  CHECK(std::signal(signal, catch_handler) == SIG_DFL);

  CHECK(result.state == PipelineResult::State::kCancelled);
  CHECK_THAT(result.error, HasText("cancelled"));
  CHECK(traces.output.Names().empty());
  traces.CheckNothingIsLeft();
}

}  // namespace
}  // namespace joist::test
