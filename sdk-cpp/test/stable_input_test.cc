#include <set>
#include <string>

#include "beam/runner_api.pb.h"
#include "catch.h"
#include "joist/model/protos.h"
#include "joist/pipeline.h"
#include "joist/transforms/create.h"
#include "joist/transforms/pardo.h"
#include "surroundings.h"

namespace joist::test {
namespace {

template <bool kValue>
struct Consume {
  static constexpr bool kRequiresStableInput = kValue;

  void Process(const Bytes& /*impulse*/) const {}
};

TEST_CASE("a DoFn that requires stable input says so to the runner") {
  const ScratchDirectory directory;
  const Pipeline pipeline({.dump_pipeline = directory / "pipeline.pb"});
  const auto impulse = pipeline | Impulse();
  impulse | Named("Stable", ParDo(Consume<true>()));
  impulse | Named("Plain", ParDo(Consume<false>()));
  REQUIRE(pipeline.Run().state == PipelineResult::State::kDumped);

  internal::pipeline_pb::Pipeline proto;
  REQUIRE(proto.ParseFromString(ContentsOf(pipeline.options().dump_pipeline)));
  std::set<std::string> stable;
  for (const auto& [id, transform] : proto.components().transforms()) {
    internal::pipeline_pb::ParDoPayload payload;
    REQUIRE(payload.ParseFromString(transform.spec().payload()));
    if (payload.requires_stable_input()) stable.insert(transform.unique_name());
  }
  CHECK(stable == std::set<std::string>{"Stable"});
  REQUIRE(proto.requirements_size() == 1);
  CHECK(proto.requirements(0) == "beam:requirement:pardo:stable_input:v1");
}

}  // namespace
}  // namespace joist::test
