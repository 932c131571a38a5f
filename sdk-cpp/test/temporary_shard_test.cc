#include "io/temporary_shard.h"

#include <filesystem>
#include <fstream>
#include <string>

#include "catch.h"
#include "surroundings.h"

namespace joist::internal {
namespace {

using test::HasText;

TEST_CASE("a shard counts as published only if the target is that shard") {
  const test::ScratchDirectory scratch;
  const std::string target = scratch / "out";
  TemporaryShard shard(scratch / "temporary#");
  shard.WriteLine("new");
  const std::string receipt = shard.Close();
  std::ofstream(target) << "old\n";

  SECTION("as it is for a retry") {
    MoveIntoPlace(receipt, target);
    MoveIntoPlace(receipt, target);
    std::string line;
    std::ifstream(target) >> line;
    CHECK(line == "new");
  }
  SECTION("and not if an earlier job wrote it") {
    std::filesystem::remove(PathInReceipt(receipt));
    CHECK_THROWS_WITH(MoveIntoPlace(receipt, target), HasText("is gone"));
  }
}

}  // namespace
}  // namespace joist::internal
