// How a case's workers tell the kit what happened, without the help of the runner under test.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace joist::internal::conformance {

using Lines = std::vector<std::string>;

// A directory that the kit and the workers share. What is written there outlives a failed attempt.
// The methods throw if it cannot be used.
struct Witness {
  // Leaves a mark. Of all who leave the same one, only the first gets true.
  bool Mark(const std::string& name) const;
  bool HasMark(const std::string& name) const;

  // A retry replaces what was recorded for the same pane.
  void Record(int64_t pane, const Lines& lines) const;

  // The recorded lines, and "mark:NAME" for each mark.
  Lines Testimony() const;

  std::string directory;
};

}  // namespace joist::internal::conformance
