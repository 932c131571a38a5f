// What TypeScript's harness needs, unlike the others.

#include <future>
#include <string>
#include <vector>

#include "catch.h"
#include "rig.h"

namespace joist::internal {
namespace {

using test::HasText;

void ConnectTypeScript(Rig& rig) {
  pipeline_pb::Environment environment = rig.pool.Environment();
  environment.add_capabilities("beam:protocol:sibling_workers:v1");
  rig.Connect(environment);
}

void DestroyWorker(Rig& rig) {
  rig.attempt.reset();
  rig.worker.reset();
}

TEST_CASE("TypeScript's harness gets a bundle's input in one message, or the job fails") {
  Rig rig;
  ConnectTypeScript(rig);

  SECTION("within its limit") {
    rig.io.input = {{.bytes = "first"}, {.bytes = "second"}};
    rig.StartBundle();
    const fn_pb::Elements input = rig.harness->NextElements();
    REQUIRE(input.data_size() == 3);
    CHECK(input.data(0).data() == "first");
    CHECK(input.data(1).data() == "second");
    CHECK(input.data(2).is_last());
  }
  SECTION("beyond it") {
    rig.io.input = {{.bytes = std::string(3 << 20, 'a')}, {.bytes = std::string(2 << 20, 'b')}};
    rig.StartBundle();
    const absl::Status status = rig.AwaitBundle().status();
    CHECK(absl::IsFailedPrecondition(status));
    CHECK_THAT(MessageOf(status), HasText("TypeScript"));
  }
}

TEST_CASE("TypeScript's control stream ends without an error when its data stream breaks") {
  Rig rig;
  ConnectTypeScript(rig);
  rig.StartBundle();
  rig.harness->Refuse(rig.harness->WorkThroughBundle(), "a fault");
  REQUIRE_FALSE(rig.AwaitBundle().ok());

  rig.harness->DropData();

  CHECK(rig.harness->AwaitEndOfControl().ok());
}

TEST_CASE("TypeScript's harness is left to end its control stream when a bundle is cancelled") {
  Rig rig;
  ConnectTypeScript(rig);
  rig.StartBundle();
  rig.harness->WorkThroughBundle();
  rig.attempt->Cancel();
  REQUIRE(absl::IsCancelled(rig.AwaitBundle().status()));

  const auto destroying = std::async(std::launch::async, [&] { DestroyWorker(rig); });
  rig.pool.stops.Take();

  SECTION("as it does once its pool stops it") {
    rig.harness->EndControl();
    CHECK(rig.harness->AwaitEndOfControl().ok());
  }
  SECTION("but not for ever") {
    CHECK(rig.harness->AwaitEndOfControl().error_code() == grpc::StatusCode::CANCELLED);
  }
  destroying.wait();
}

}  // namespace
}  // namespace joist::internal
