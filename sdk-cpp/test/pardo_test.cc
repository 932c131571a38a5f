#include "joist/transforms/pardo.h"

#include <atomic>
#include <mutex>

#include "engines.h"
#include "joist/harness/log.h"
#include "joist/harness/user_metrics.h"
#include "joist/testing/assert_that.h"
#include "surroundings.h"

namespace joist::test {
namespace {

using Strings = std::vector<std::string>;

// Workers run on threads of this process, so they can report through globals.
std::mutex lives_mutex;
Strings lives;  // What each instance of Diarist went through. Guarded by lives_mutex.
std::atomic<int> attempts;
std::atomic<int> acknowledged;

struct Diarist {
  void Setup() { Note('S'); }
  void StartBundle() { Note('['); }
  void Process(int /*element*/) { Note('p'); }
  void FinishBundle() { Note(']'); }
  void Teardown() {
    const std::lock_guard lock(lives_mutex);
    lives.push_back(*diary + 'T');
  }

  void Note(char event) {
    *diary += event;
    if (event == fails_at && attempts++ == 0) throw std::runtime_error("a first try");
  }

  char fails_at = 0;
  Transient<std::string> diary;
};

TEST_CASE("a DoFn goes through its life cycle, and is torn down and replaced after a failure") {
  const auto [fails_at, expected] = GENERATE(table<char, Strings>({{'-', {"S[pp]T"}},
                                                                   {'S', {"ST", "S[pp]T"}},
                                                                   {'[', {"S[T", "S[pp]T"}},
                                                                   {'p', {"S[pT", "S[pp]T"}},
                                                                   {']', {"S[pp]T", "S[pp]T"}}}));
  lives.clear();
  attempts = 0;
  const Pipeline pipeline({.parallelism = 1});
  pipeline | Create({1, 2}) | ParDo(Diarist{fails_at});
  CheckSucceeds(pipeline);
  CHECK(lives == expected);
}

// Holds the odd numbers back until the end of the bundle.
struct SortOut {
  void Process(int number, Emitter<int>& even, Emitter<std::string>& /*odd*/,
               Emitter<int>& /*unused*/) {
    if (number % 2 == 0) return even(number);
    held->push_back(prefix + std::to_string(number));
  }

  void FinishBundle(Emitter<int>& /*even*/, Emitter<std::string>& odd, Emitter<int>& /*unused*/) {
    for (const std::string& text : std::exchange(*held, {})) odd(text);
  }

  std::string prefix;
  Transient<Strings> held;
};

TEST_CASE("each emitter is an output, also in FinishBundle") {
  const Pipeline pipeline(OnEachEngine());
  const auto [even, odd, unused] = pipeline | Create({1, 2, 3, 4}) | ParDo(SortOut{"#"});
  even | AssertThat(HasElements({2, 4}));
  odd | AssertThat(HasElements({"#1", "#3"}));
  unused | AssertThat(IsEmpty());
  CheckSucceeds(pipeline);
}

TEST_CASE("Map, FlatMap and Filter take values, views and auto") {
  const Pipeline pipeline(OnEachEngine());
  const auto words = pipeline | Create({"one", "three"});
  words | Map([](const std::string& word) { return std::string_view(word).substr(1); }) |
      AssertThat(HasElements({"ne", "hree"}));
  words | FlatMap([](const auto& word) { return Strings(word.size() - 3, word); }) |
      AssertThat(HasElements({"three", "three"}));
  words | FlatMap([](std::string_view word, Emitter<std::string>& emit) { emit(word.substr(3)); }) |
      Filter([](std::string_view rest) { return !rest.empty(); }) | AssertThat(HasElements({"ee"}));
  CheckSucceeds(pipeline);
}

TEST_CASE("lambdas that look alike run their own code, with their own bound values") {
  const Pipeline pipeline({.environment_type = "PROCESS"});
  const auto one = pipeline | Create({1});
  {
    one | Map([](int n) { return n + 10; }) | AssertThat(HasElements({11}));
  }
  {
    one | Map([](int n) { return n + 20; }) | AssertThat(HasElements({21}));
  }
  const auto label = [](const std::string& text, int add, int n) {
    return text + std::to_string(n + add);
  };
  one | Map(Bind(label, "a", 1)) | AssertThat(HasElements({"a2"}));
  one | Map(Bind(label, std::string("b"), 2)) | AssertThat(HasElements({"b3"}));
  CheckSucceeds(pipeline);
}

TEST_CASE("a dead letter takes back all that its element emitted") {
  // More than a batch, so that outputs would have been sent on.
  const auto emit_then_fail = [](int count, Emitter<int>& numbers, Emitter<std::string>& texts) {
    texts(std::to_string(count));
    for (int i = 0; i < count; ++i) numbers(count);
    if (count == 3) throw count;  // NOLINT(misc-throw-by-value-catch-by-reference)
    if (count == 2001) throw std::runtime_error("too many");
  };
  const auto show = [](const DeadLetter<int>& letter) {
    return std::to_string(letter.element) + ": " + letter.error;
  };
  std::vector<int> expected(1000, 1000);
  expected.insert(expected.end(), {1, 2, 2});

  const Pipeline pipeline(OnEachEngine());
  const auto [numbers, texts, dead] =
      pipeline | Create({1, 2001, 1000, 2, 3}) | ParDo(emit_then_fail).WithDeadLetters();
  numbers | AssertThat(HasElements(expected));
  texts | AssertThat(HasElements({"1", "1000", "2"}));
  dead | Map(show) |
      AssertThat(HasElements({"2001: too many", "3: an exception that is not a std::exception"}));
  CheckSucceeds(pipeline);
}

TEST_CASE("a failure downstream is not caught upstream") {
  const Pipeline pipeline;
  const auto fail = Named("Fail", ParDo([](int /*n*/) { throw std::runtime_error("below"); }));
  SECTION("by dead letters") {
    const auto [numbers, dead] =
        pipeline | Create({1}) | Map([](int n) { return n; }).WithDeadLetters();
    numbers | fail;
  }
  SECTION("by the user's own handler") {
    const auto swallow = [](int n, Emitter<int>& emit) {
      try {
        emit(n);
      } catch (const std::exception& error) {
        Log(LogLevel::kDebug, error.what());
      }
    };
    pipeline | Create({1}) | ParDo(swallow) | fail;
  }
  const PipelineResult result = pipeline.Run();
  CHECK_THAT(result.error, HasText("'Fail' (pardo_test.cc:") && HasText(") failed: below"));
}

TEST_CASE("finalizers run once for each committed element, and never for a failed attempt") {
  attempts = 0;
  acknowledged = 0;
  const auto acknowledge = [](int n, BundleFinalizer& finalizer) {
    finalizer.AfterCommit([n] { acknowledged += n; });
    if (n == 100 && attempts++ == 0) throw std::runtime_error("a first try");
  };
  const Pipeline pipeline(OnEachEngine());
  pipeline | Create({1, 10, 100, 1000}) | ParDo(acknowledge);
  CheckSucceeds(pipeline);
  CHECK(acknowledged == 1111);
}

TEST_CASE("metrics are reported under the transform that updated them") {
  const auto measure = [](int n) {
    static const Counter counter("test", "sum");
    static const Distribution distribution("test", "sizes");
    static const Gauge gauge("test", "level");
    counter.Add(n);
    distribution.Add(n);
    gauge.Set(7);
    return n > 0;
  };
  const Pipeline pipeline(OnEachEngine());
  pipeline | Create({-4, 1, 9}) | Named("A", Filter(measure)) | Named("B", Filter(measure));
  const MetricResults metrics = pipeline.Run().metrics;

  std::set<std::string> found;
  const auto add = [&](const auto& metric, std::initializer_list<int64_t> values) {
    std::string text = metric.transform + " " + metric.name_space + "." + metric.name;
    for (const int64_t value : values) text += " " + std::to_string(value);
    found.insert(text);
  };
  for (const auto& counter : metrics.counters) add(counter, {counter.value});
  for (const auto& gauge : metrics.gauges) add(gauge, {gauge.value});
  for (const auto& sizes : metrics.distributions) {
    add(sizes, {sizes.value.count, sizes.value.sum, sizes.value.min, sizes.value.max});
  }
  CHECK(found == std::set<std::string>{"A test.sum 6", "A test.sizes 3 6 -4 9", "A test.level 7",
                                       "B test.sum 10", "B test.sizes 2 10 1 9", "B test.level 7"});
  CHECK(metrics.CounterTotal("test", "sum") == 16);
}

TEST_CASE("a function's warnings reach the submitter, and its other messages if it is verbose") {
  const bool verbose = GENERATE(false, true);
  const std::string environment = GENERATE("LOOPBACK", "PROCESS");
  const Pipeline pipeline({.environment_type = environment, .verbose = verbose});
  pipeline | Create({1}) | ParDo([](int /*n*/) {
    Log(LogLevel::kDebug, "a detail");
    Log(LogLevel::kInfo, "some news");
    Log(LogLevel::kWarning, "a worry");
    Log(LogLevel::kError, "a mishap");
  });
  const std::string printed = Capture(STDERR_FILENO, [&] { CheckSucceeds(pipeline); });
  CAPTURE(verbose, environment, printed);
  CHECK_THAT(printed, HasText("a worry") && HasText("a mishap") && !HasText("a detail"));
  CHECK((printed.find("some news") != std::string::npos) == verbose);
}

}  // namespace
}  // namespace joist::test
