#include "joist/model/time.h"

#include "catch.h"

namespace joist {
namespace {

TEST_CASE("timestamp arithmetic saturates") {
  CHECK(Timestamp::Max() + Duration(1) == Timestamp::Max());
  CHECK(Timestamp::Min() - Duration::max() == Timestamp::Min());
  CHECK(Timestamp::FromMillis(5) + Duration(2) == Timestamp::FromMillis(7));
  CHECK(Timestamp::EndOfGlobalWindow().millis() == 9'223'371'950'454'775);
}

}  // namespace
}  // namespace joist
