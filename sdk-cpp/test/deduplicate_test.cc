#include "joist/transforms/deduplicate.h"

#include <chrono>
#include <filesystem>

#include "catch.h"
#include "engines.h"
#include "joist/joist.h"
#include "surroundings.h"

namespace joist {
namespace {

using std::chrono::seconds;
using Record = std::pair<std::string, int64_t>;  // An id, and which delivery of it this is.

Timestamp At(int64_t second) { return Timestamp() + seconds(second); }

struct IdOf {
  std::string operator()(const Record& record) const { return record.first; }
};

int64_t CounterAfterRun(const Pipeline& pipeline, const std::string& name) {
  const PipelineResult result = pipeline.Run();
  CAPTURE(pipeline.options().engine, result.error);
  REQUIRE(result.state == PipelineResult::State::kDone);
  return result.metrics.CounterTotal("joist.deduplicate", name);
}

TEST_CASE("the runner and the DoFn for other runners drop the same repeats") {
  const bool by_runner = GENERATE(true, false);
  CAPTURE(by_runner);
  const Pipeline pipeline(test::OnEachEngine());
  TestStream<Record> stream;
  stream.Add(At(1), {{"a", 1}}).Add(At(5), {{"b", 1}, {"a", 2}});
  stream.AdvanceWatermark(At(11)).Add(At(12), {{"a", 3}});
  stream.AdvanceWatermark(At(12)).Add(At(12), {{"a", 4}, {"b", 2}});
  const auto records = pipeline | stream;

  const auto once = by_runner ? records | Deduplicate(IdOf(), seconds(10))
                              : records | WithKeys(IdOf()) |
                                    ParDo(internal::KeepFirst<std::string, Record>{seconds(10)}) |
                                    Values();
  once | AssertThat(HasElements(std::vector<Record>{{"a", 1}, {"b", 1}, {"a", 4}}));

  CHECK(CounterAfterRun(pipeline, "duplicates_dropped") == 3);
}

// A queue of files. It delivers each until it is acknowledged, and loses the first acknowledgement.
struct ReadQueue {
  static constexpr bool kIsUnbounded = true;

  static OffsetRange InitialRestriction(const Bytes& /*impulse*/) { return {0, 1'000'000}; }

  Continuation Process(const Bytes& /*impulse*/, RestrictionTracker<OffsetRange>& polls,
                       BundleFinalizer& finalizer, Emitter<Record>& emit) const {
    const int64_t poll = polls.restriction().begin;
    if (!polls.TryClaim(poll)) return Continuation::Stop();
    std::vector<std::filesystem::path> delivered;
    for (const auto& file : std::filesystem::directory_iterator(directory)) {
      emit(Record(file.path().filename(), poll));
      delivered.push_back(file.path());
    }
    if (delivered.empty()) {
      polls.TryClaim(polls.restriction().end);
      return Continuation::Stop();
    }
    finalizer.AfterCommit([delivered, poll] {
      if (poll == 0) return;
      for (const std::filesystem::path& path : delivered) std::filesystem::remove(path);
    });
    return Continuation::Resume(Duration(10));
  }

  std::string directory;
};

TEST_CASE("a source that repeats records until they are acknowledged is read exactly once") {
  const Pipeline pipeline(test::OnEachEngine());
  const test::ScratchDirectory queue;
  std::vector<std::string> ids;
  for (int id = 0; id < 300; ++id) queue.Write(ids.emplace_back(std::to_string(id)), "");

  pipeline | Impulse() | ParDo(ReadQueue{queue.path()}) | Deduplicate(IdOf(), seconds(60)) |
      Keys() | AssertThat(HasElements(ids));

  CHECK(CounterAfterRun(pipeline, "duplicates_dropped") >= 300);
  CHECK(queue.Names().empty());
}

TEST_CASE("a negative horizon is refused") {
  const Pipeline pipeline;
  pipeline | TestStream<Record>() | Deduplicate(IdOf(), seconds(-1));
  test::CheckFailsWith(pipeline, "its horizon cannot be negative");
}

}  // namespace
}  // namespace joist
