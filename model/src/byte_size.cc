#include "joist/model/byte_size.h"

#include <algorithm>
#include <optional>
#include <string>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include "joist/model/format.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

constexpr double kTooLarge = 0x1p63;

std::optional<double> BytesPerUnit(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;
  const size_t prefix = std::string_view("kmgt").find(unit.front());
  const std::string_view suffix = unit.substr(1);
  if (prefix == std::string_view::npos) return std::nullopt;
  if (!suffix.empty() && suffix != "b" && suffix != "ib") return std::nullopt;

  double bytes = 1;
  for (size_t power = 0; power <= prefix; ++power) bytes *= suffix == "b" ? 1000 : 1024;
  return bytes;
}

}  // namespace

absl::StatusOr<uint64_t> ParseByteSize(std::string_view text) {
  const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::optional<double> unit =
      BytesPerUnit(absl::AsciiStrToLower(absl::StripAsciiWhitespace(ToAbsl(text.substr(digits)))));
  double count = 0;
  if (!unit || !absl::SimpleAtod(ToAbsl(text.substr(0, digits)), &count) ||
      count * *unit >= kTooLarge) {
    return absl::InvalidArgumentError(
        Format("'{}' is not a size. Write a number and a unit, such as 512MiB or 2GiB.", text));
  }
  return static_cast<uint64_t>(count * *unit);
}

}  // namespace joist::internal
