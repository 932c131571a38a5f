// Building a pipeline, and what the direct engine finds in it.

#include "joist/pipeline.h"

#include <atomic>

#include "beam/runner_api.pb.h"
#include "engines.h"
#include "joist/io/text.h"
#include "joist/model/protos.h"
#include "joist/testing/assert_that.h"
#include "joist/transforms/count.h"
#include "joist/transforms/flatten.h"
#include "surroundings.h"

namespace joist::test {
namespace {

// Its coder forgets the sign.
struct Lossy {
  friend bool operator==(const Lossy&, const Lossy&) = default;

  int value = 0;
};

}  // namespace
}  // namespace joist::test

template <>
struct joist::Coder<joist::test::Lossy> {
  static void Encode(const test::Lossy& lossy, ByteWriter& out) {
    joist::Encode(std::abs(lossy.value), out);
  }
  static test::Lossy Decode(ByteReader& in) { return {joist::Decode<int>(in)}; }
};

namespace joist::test {
namespace {

using Sites = std::map<std::string, std::string>;

std::atomic<int> calls;

struct Twice {
  int operator()(int n) const {
    ++calls;
    return 2 * n;
  }
};

const auto kNegate = [](int n) { return -n; };

std::string Line(int number) { return "pipeline_test.cc:" + std::to_string(number); }

constexpr int kInsideQuadruple = __LINE__ + 3;
struct Quadruple {
  static PCollection<int> Expand(const PCollection<int>& input) {
    return input | Map(Twice()) | Map(Twice());
  }
};

// Where each transform of a dumped pipeline was applied, by its name.
Sites SitesOf(const Pipeline& pipeline) {
  const PipelineResult result = pipeline.Run();
  REQUIRE(result.state == PipelineResult::State::kDumped);
  CHECK(result.Report() == EXIT_SUCCESS);
  internal::pipeline_pb::Pipeline proto;
  REQUIRE(proto.ParseFromString(ContentsOf(pipeline.options().dump_pipeline)));
  Sites sites;
  for (const auto& [id, transform] : proto.components().transforms()) {
    sites[transform.unique_name()] =
        transform.annotations().at(std::string(internal::urn::kAppliedAt));
  }
  return sites;
}

TEST_CASE("nothing runs before Run, and all of it runs each time") {
  calls = 0;
  const Pipeline pipeline;
  const auto numbers = pipeline | Create({1, 2});
  numbers | Quadruple() | Flatten(numbers, numbers) | AssertThat(HasElements({4, 8, 1, 2, 1, 2}));
  CHECK(calls == 0);
  CheckSucceeds(pipeline);
  CheckSucceeds(pipeline);
  CHECK(calls == 8);
}

TEST_CASE("a pipeline with no transforms succeeds") { CheckSucceeds(Pipeline()); }

TEST_CASE("a dump has each transform's name and line, and neither runs nor looks for files") {
  calls = 0;
  const ScratchDirectory directory;
  const Pipeline pipeline({.dump_pipeline = directory / "pipeline.pb"});
  const int top = __LINE__;
  pipeline | Create({1}) |         //
      Map(kNegate) |               //
      Named("Big", Quadruple()) |  //
      Map(kNegate) | Quadruple();
  // clang-format off
  pipeline
      | Named("Missing", ReadText(directory / "missing"))
      | Named("Size", Map([](std::string_view line) {
          return static_cast<int>(line.size());
        }))
      | Map(Twice());
  // clang-format on

  const Sites expected{{"Create", Line(top + 1)},
                       {"Create/Impulse", Line(top + 1)},
                       {"Create/Values", Line(top + 1)},
                       {"Map", Line(top + 2)},
                       {"Big", Line(top + 3)},
                       {"Big/Map(Twice)", Line(kInsideQuadruple)},
                       {"Big/Map(Twice)#2", Line(kInsideQuadruple)},
                       {"Map#2", Line(top + 4)},
                       {"Quadruple", Line(top + 4)},
                       {"Missing/Read", Line(top + 7)},
                       {"Size", Line(top + 10)},
                       {"Map(Twice)", Line(top + 11)}};
  Sites sites = SitesOf(pipeline);
  for (const auto& [name, site] : expected) {
    CAPTURE(name);
    CHECK(sites[name] == site);
  }
  CHECK(calls == 0);
}

TEST_CASE("a collection of another pipeline is refused") {
  const Pipeline other;
  const auto foreign = other | Create({1});
  const Pipeline pipeline;
  pipeline | Create({2}) | Flatten(foreign);
  CheckFailsWith(pipeline, "'Flatten' (" + Line(__LINE__ - 1) + "): one of its inputs belongs to");
}

TEST_CASE("options that cannot work are refused with their cause") {
  const auto check = [](const PipelineOptions& options, const std::string& cause) {
    const Pipeline pipeline(options);
    pipeline | Create({1});
    CheckFailsWith(pipeline, cause);
  };
  check({.environment_type = "thread"}, "use LOOPBACK, PROCESS, EXTERNAL or DOCKER");
  check({.environment_type = "external"}, "needs --environment_config HOST:PORT");
  check({.detach = true}, "--detach needs a job that can outlive this process");
  check({.engine = "steam"}, "steam");
  check({.parallelism = 0}, "parallelism");
  check({.memory = "plenty"}, "plenty");
  const ScratchDirectory directory;
  check({.dump_pipeline = directory.path()}, "--dump_pipeline: cannot create");
}

TEST_CASE("the direct engine reports a coder that does not round-trip, and its seed") {
  const Pipeline pipeline({.engine = "direct", .direct_seed = 12345});
  pipeline | Create({1, -1}) | Named("Wrap", Map([](int n) { return Lossy{n}; })) |
      ParDo([](const Lossy& /*lossy*/) {});
  const PipelineResult result = pipeline.Run();
  CHECK_THAT(result.error, HasText("the output of 'Wrap' (pipeline_test.cc:") &&
                               HasText("does not round-trip") && HasText("--direct_seed 12345"));
}

TEST_CASE("the direct engine reports equal keys that have different bytes") {
  const Pipeline pipeline({.engine = "direct", .direct_seed = GENERATE(1, 2, 3)});
  pipeline | Create({0.0, 1.0, 2.0, 3.0, -0.0}) | Count();
  CheckFailsWith(pipeline, "the key's coder is not deterministic");
}

std::string visits;  // The direct engine runs one bundle at a time.

struct RecordVisits {
  static void StartBundle() { visits += '|'; }
  static void Process(int n) { visits += std::to_string(n); }
};

TEST_CASE("the direct engine's seed decides the order and the bundles") {
  const auto run = [](int64_t seed) {
    const Pipeline pipeline({.engine = "direct", .direct_seed = seed});
    pipeline | Create({0, 1, 2, 3, 4, 5, 6, 7, 8, 9}) | ParDo(RecordVisits());
    CheckSucceeds(pipeline);
    return std::exchange(visits, "");
  };
  const std::string first = run(1);
  CHECK(run(1) == first);
  CHECK(run(2) != first);
}

}  // namespace
}  // namespace joist::test
