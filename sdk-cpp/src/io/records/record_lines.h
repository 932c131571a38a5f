// Turns encoded rows into the lines of a file.
#pragma once

#include <string>
#include <string_view>

#include "joist/internal/record_format.h"

namespace joist::internal {

std::string FormatCsvHeader(const RecordFormat& format);

// Throws BadValue for text that the format cannot hold.
std::string FormatRecord(std::string_view encoded_row, const RecordFormat& format);

}  // namespace joist::internal
