// How a case went.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace joist::internal::conformance {

enum class Outcome : uint8_t {
  kPassed,
  kWrongResult,  // The runner reported success, but did not do what the model requires.
  kRefused,      // The runner rejected the job, or ended it with an error.
  kTimedOut,
  kAborted,  // The job server went away, or the case's own process died.
};

// By Outcome.
inline constexpr std::array kOutcomeNames{"passed", "wrong result", "refused", "timed out",
                                          "aborted"};

struct Verdict {
  Outcome outcome = Outcome::kPassed;
  std::string detail;
};

}  // namespace joist::internal::conformance
