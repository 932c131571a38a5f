#include "joist/harness/registry.h"

#include "bundle/step.h"
#include "catch.h"
#include "joist/harness/pardo_operator.h"

namespace joist::internal {
namespace {

using test::HasText;

struct Ignore {
  void Process(int64_t /*element*/) const {}

  int64_t field = 0;
};

using IgnoreFunction = ParDoFunction<ParDoOperator, DoFnSpec<Shape::kProcess, int64_t, Ignore>>;

std::unique_ptr<Operator> Make(const std::string& payload, Phase phase = Phase::kProcess) {
  static const StepSpec kSpec;
  static BundleScope scope;
  static Step step(kSpec, scope);
  return MakeOperator(payload, phase, step);
}

template <int kNumber>
std::unique_ptr<Operator> ThrowNumber(Phase /*phase*/, ByteReader& /*fields*/,
                                      OperatorContext& /*context*/) {
  throw std::runtime_error(std::to_string(kNumber));
}

TEST_CASE("a function is refused unless it is exactly what this build sent") {
  std::string payload = Registered<IgnoreFunction>::Payload({Ignore{7}});
  REQUIRE(Make(payload) != nullptr);

  SECTION("another build") {
    REQUIRE(ByteReader(payload).GetBytes().size() >= 8);
    payload[1] ^= 1;
    CHECK_THROWS_WITH(Make(payload), HasText("not the same build"));
  }
  SECTION("another name") {
    CHECK_THROWS_WITH(Make(FunctionPayload("unknown", "")), HasText("not the same build"));
  }
  SECTION("other fields") {
    CHECK_THROWS_WITH(Make(payload + "x"), HasText("fields do not decode"));
    CHECK_THROWS_WITH(Make(payload.substr(0, payload.size() - 1)), HasText("fields do not decode"));
  }
  SECTION("another role") {
    CHECK_THROWS_WITH(Make(payload, Phase::kPrecombine), HasText("a role that it does not have"));
  }
}

TEST_CASE("functions whose types have the same name each keep their own code") {
  const std::string& first = RegisterFunction(typeid(Ignore), &ThrowNumber<1>);
  const std::string& second = RegisterFunction(typeid(Ignore), &ThrowNumber<2>);
  CHECK_THROWS_WITH(Make(FunctionPayload(first, "")), "1");
  CHECK_THROWS_WITH(Make(FunctionPayload(second, "")), "2");
}

}  // namespace
}  // namespace joist::internal
