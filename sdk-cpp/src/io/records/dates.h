// Dates and times as people write them: 2024-01-31T10:00:00Z, 31.01.2024 10:00, 1/31/2024 9:05 PM,
// Wed, 31 Jan 2024 10:00:00 +0100, January 31st, 2024.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <absl/time/time.h>

#include "joist/internal/record_format.h"
#include "joist/model/time.h"

namespace joist::internal {

// The order of day and month, if `text` is a date in only one of the two.
std::optional<DateOrder> OrderShownBy(std::string_view text);

// `zone` is for a time that names none. Throws BadValue.
Timestamp ParseTimestamp(std::string_view text, std::optional<DateOrder> order,
                         const absl::TimeZone& zone);

// As RFC 3339, in UTC.
std::string FormatTimestamp(Timestamp time);

}  // namespace joist::internal
