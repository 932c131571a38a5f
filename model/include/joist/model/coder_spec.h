// A coder of the portable model, as a plain tree.
#pragma once

#include <string>
#include <vector>

namespace joist::internal {

struct CoderSpec {
  friend bool operator==(const CoderSpec&, const CoderSpec&) = default;

  std::string urn;
  std::string payload;
  std::vector<CoderSpec> components;
};

// The components of windowed_value(element, window), in which all data crosses the Fn API.
struct ValueCoders {
  friend bool operator==(const ValueCoders&, const ValueCoders&) = default;

  CoderSpec element;
  CoderSpec window;
};

}  // namespace joist::internal
