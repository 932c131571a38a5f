// Values as text, from their encoding, so that users' files compile no code to print them.
#pragma once

#include <cstddef>
#include <string>

#include "joist/model/bytes.h"
#include "joist/model/coder_spec.h"

namespace joist::internal {

inline constexpr size_t kMaxValueTextBytes = 500;

// One line, such as ("word", [1, 2]), for the next value of `in` in a C++ type's coder. It ends in
// "..." where the bytes end early or the line grows too long, and then fails the reader.
std::string ValueText(const CoderSpec& coder, ByteReader& in);

}  // namespace joist::internal
