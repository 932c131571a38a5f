#include "state_tokens.h"

#include <array>
#include <map>
#include <random>
#include <string>
#include <utility>

#include "beam/fn_api.pb.h"
#include "catch.h"
#include "joist/model/protos.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

SdkProgram ProgramWithState(const std::string& do_fn_urn, urn::Urn protocol) {
  pipeline_pb::ParDoPayload par_do;
  par_do.mutable_do_fn()->set_urn(do_fn_urn);
  (*par_do.mutable_state_specs())["cell"].mutable_protocol()->set_urn(protocol);
  fn_pb::ProcessBundleDescriptor descriptor;
  pipeline_pb::FunctionSpec& spec = *(*descriptor.mutable_transforms())["dofn"].mutable_spec();
  spec.set_urn(urn::kParDo);
  spec.set_payload(par_do.SerializeAsString());
  return {.id = do_fn_urn + protocol, .descriptor = descriptor.SerializeAsString()};
}

TEST_CASE("a worker keeps its token until it gets a key group that it may have cached wrongly") {
  const SdkProgram program = ProgramWithState("beam:dofn:javasdk:0.1", urn::kBagState);
  StateTokens tokens;
  StateTokens::WorkerCaches mine;
  StateTokens::WorkerCaches other;
  const auto first = tokens.Issue(mine, program, {1, {0, 1}});
  REQUIRE(first);

  CHECK(tokens.Issue(other, program, {2, {1, 2}}) != first);
  CHECK(tokens.Issue(mine, program, {3, {0, 2}}) == first);

  SECTION("one that has been elsewhere") { CHECK(tokens.Issue(mine, program, {4, {1}}) != first); }
  SECTION("a retry") { CHECK(tokens.Issue(mine, program, {3, {0, 2}}) != first); }
  SECTION("one whose retry was elsewhere") {
    tokens.Issue(other, program, {3, {0, 2}});
    CHECK(tokens.Issue(mine, program, {4, {0}}) != first);
  }
}

TEST_CASE("only Joist's own harness may keep multimaps") {
  StateTokens tokens;
  StateTokens::WorkerCaches worker;
  const StateUse use{1, {0}};
  CHECK(tokens.Issue(worker, ProgramWithState("joist:function:cpp:v1", urn::kMultimapState), use));
  CHECK(!tokens.Issue(worker, ProgramWithState("beam:dofn:javasdk:0.1", urn::kMultimapState), use));
}

TEST_CASE("what a harness finds under its token is the committed state") {
  const int seed = GENERATE(range(0, 20));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const SdkProgram program = ProgramWithState("beam:dofn:javasdk:0.1", urn::kBagState);
  StateTokens tokens;
  std::array<StateTokens::WorkerCaches, 3> workers;
  std::array<int, 6> committed{};  // For each key group, the attempt that wrote it.
  std::map<std::pair<std::string, int>, int> cached;
  int hits = 0;

  StateUse use;
  bool is_retry = false;
  for (int attempt = 1; attempt <= 200; ++attempt) {
    const int group = static_cast<int>(random() % 5);
    if (!is_retry) use = {attempt, {group, 5 - static_cast<int>(random() % (5 - group))}};
    const std::string token = tokens.Issue(workers.at(random() % 3), program, use).value();
    is_retry = random() % 5 == 0;
    for (const int key_group : use.key_groups) {
      const auto [entry, is_new] = cached.try_emplace({token, key_group}, committed.at(key_group));
      REQUIRE(std::exchange(entry->second, attempt) == committed.at(key_group));
      hits += is_new ? 0 : 1;
      if (!is_retry) committed.at(key_group) = attempt;
    }
  }
  CHECK(hits > 0);
}

}  // namespace
}  // namespace joist::internal
