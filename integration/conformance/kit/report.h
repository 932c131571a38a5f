// The results of a run, for people and for programs.
#pragma once

#include <string>
#include <vector>

#include "kit/verdict.h"

namespace joist::internal::conformance {

struct CaseResult {
  std::string name;
  Verdict verdict;
  double seconds = 0;
};

using Results = std::vector<CaseResult>;

// One line, or for a case that did not pass a second one with the start of the reason.
std::string ToText(const CaseResult& result);

// The outcomes by group, and last "N passed, N failed".
std::string ToTable(const Results& results);

std::string ToJson(const Results& results);

// A wrong result is a <failure>, and any other way not to pass is an <error>. The outcome is its
// type.
std::string ToJUnit(const Results& results);

}  // namespace joist::internal::conformance
