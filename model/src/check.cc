#include "joist/model/check.h"

#include <cstdio>
#include <cstdlib>

namespace joist::internal {

void CheckFailed(const char* file, int line, const char* condition, std::string_view message) {
  std::fprintf(stderr, "%s:%d: a bug in Joist: %.*s (%s)\n", file, line,
               static_cast<int>(message.size()), message.data(), condition);
  std::abort();
}

}  // namespace joist::internal
