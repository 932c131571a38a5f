// Beam's own definitions, from the Python package of the interpreter that JOIST_PYTHON names.
// These fail the running test if the package cannot be read.
#pragma once

#include <string>

namespace joist::internal {

// The text of standard_coders.yaml.
std::string InstalledCoderVectors();

// A serialized FileDescriptorSet.
std::string InstalledDescriptors();

// The script's example row, as Python's RowCoder encodes it under a serialized Schema. Fails if
// that is not the schema which Python gives the example's type.
std::string InstalledExampleRow(const std::string& schema);

}  // namespace joist::internal
