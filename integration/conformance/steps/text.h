// The little text formats in which cases are written.
#pragma once

#include <string>

#include "joist/model/time.h"
#include "steps/witness.h"

namespace joist::internal::conformance {

// Leaves out empty parts.
Lines Words(const std::string& text, char separator);

// Times in cases are milliseconds.
Timestamp ParseTime(const std::string& text);

// The values in order, shorter ones first, with commas between them. A long run of consecutive
// numbers appears as "FIRST..LAST", so a lost or repeated one shows.
std::string List(Lines values);

}  // namespace joist::internal::conformance
