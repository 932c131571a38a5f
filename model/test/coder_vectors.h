// Reads the format of Beam's standard_coders.yaml.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "joist/model/coder_spec.h"
#include "joist/model/value.h"
#include "joist/model/value_codec.h"

namespace joist::internal {

// One example in one context.
struct CoderVector {
  std::string name;
  CoderSpec coder;
  CoderContext context = CoderContext::kNested;
  bool deterministic = true;                 // If not, `value` has other encodings too.
  std::map<std::string, std::string> state;  // The rests of iterables, by token.
  std::string bytes;
  Value value;
};

// Throws on any section, key or value that it does not understand, so that none goes unchecked.
std::vector<CoderVector> ParseCoderVectors(const std::string& yaml);

}  // namespace joist::internal
