#include "joist/fnapi/random_id.h"

#include <unistd.h>

#include <array>

#include <absl/strings/escaping.h>

#include "joist/model/check.h"
#include "joist/model/format.h"

namespace joist::internal {

std::string RandomId(std::string_view prefix) {
  std::array<char, 12> bytes{};
  JOIST_CHECK(getentropy(bytes.data(), bytes.size()) == 0, "the system has no random generator");
  return Format("{}-{}", prefix, absl::BytesToHexString({bytes.data(), bytes.size()}));
}

}  // namespace joist::internal
