// A ProcessBundleDescriptor, as plain data.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "joist/harness/operator.h"
#include "joist/model/coder_spec.h"

namespace joist::internal {

struct SideInputSpec {
  std::string name;
  CoderSpec element;
  std::string window_mapping;  // A function's payload, or empty for the global window.
};

struct StepSpec {
  enum class Kind : uint8_t { kSource, kSink, kIdentity, kFunction };

  Kind kind = Kind::kFunction;
  std::string id;
  std::string label;  // The user's name for it, and the line that applied it.
  std::vector<std::string> inputs;
  std::map<size_t, std::string> outputs;  // A runner may leave out those that nobody reads.
  std::map<size_t, SideInputSpec> side_inputs;

  // Of a source's or sink's port, or of the input of a stateful or splittable step.
  ValueCoders coders;
  int key_groups = 0;  // Of a sink that is to send CompactChunks.

  Phase phase = Phase::kProcess;
  std::string function;
  std::string main_input_name;
  std::vector<std::string> timer_families;
  bool is_bounded = true;  // Whether its outputs are.
};

struct BundleSpec {
  std::vector<StepSpec> steps;
  std::string data_endpoint;
  std::string state_endpoint;
};

}  // namespace joist::internal
