#include "cases/cases.h"

namespace joist::internal::conformance {

Cases Concatenate(const std::vector<Cases>& parts) {
  Cases all;
  for (const Cases& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Cases AllCases() {
  return Concatenate({WhatCases(), CoderCases(), WhereCases(), WhenCases(), HowCases(),
                      StateCases(), TimerCases(), SplittingCases(), MetricCases(), RetryCases()});
}

}  // namespace joist::internal::conformance
