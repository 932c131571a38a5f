#include "io/temporary_shard.h"

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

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

TEST_CASE("shards that were published under other numbers can be published again") {
  const test::ScratchDirectory scratch;
  const auto write = [&](const char* line) {
    TemporaryShard shard(scratch / "temporary");
    shard.WriteLine(line);
    return shard.Close();
  };
  const std::vector<std::string> names{scratch / "0", scratch / "1", scratch / "2", scratch / "3"};
  const std::vector<std::string> first{write("twin"), write("moves"), write("twin"), write("lost")};
  for (size_t i = 0; i < names.size(); ++i) MoveIntoPlace(first[i], names[i]);
  const std::vector<std::string> second{first[0], write("again"), first[1], first[2]};

  TakeBackRenumbered(second, names, names);

  std::vector<std::string> lines(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    MoveIntoPlace(second[i], names[i]);
    std::ifstream(names[i]) >> lines[i];
  }
  CHECK(lines == std::vector<std::string>{"twin", "again", "moves", "twin"});
}

}  // namespace
}  // namespace joist::internal
