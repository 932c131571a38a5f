#include "joist/harness/log.h"

#include <cstdio>

#include "bundle/step.h"

namespace joist {

void Log(LogLevel level, std::string_view message) {
  internal::Step* const step = internal::Step::Current();
  if (step != nullptr && step->scope().channel != nullptr) {
    step->scope().channel->Log(level, step->id(), message);
  } else {
    std::fprintf(stderr, "%.*s\n", static_cast<int>(message.size()), message.data());
  }
}

}  // namespace joist
