// Names that another process on the machine cannot guess.
#pragma once

#include <string>
#include <string_view>

namespace joist::internal {

// `prefix`, a dash, and 96 bits from the operating system's secure generator, in hexadecimal.
std::string RandomId(std::string_view prefix);

}  // namespace joist::internal
