#include "steps/text.h"

#include <algorithm>

#include <absl/strings/str_split.h>

#include "joist/model/format.h"
#include "joist/options.h"

namespace joist::internal::conformance {
namespace {

constexpr size_t kShortestRun = 10;

bool Follows(const std::string& value, const std::string& previous) {
  int64_t number = 0;
  return ParseFlag(previous, number) && value == std::to_string(number + 1);
}

}  // namespace

Lines Words(const std::string& text, char separator) {
  return absl::StrSplit(text, separator, absl::SkipEmpty());
}

Timestamp ParseTime(const std::string& text) { return Timestamp::FromMillis(std::stoll(text)); }

std::string List(Lines values) {
  std::sort(values.begin(), values.end(), [](const std::string& a, const std::string& b) {
    return a.size() != b.size() ? a.size() < b.size() : a < b;
  });
  Lines items;
  for (size_t begin = 0; begin < values.size();) {
    size_t end = begin + 1;
    while (end < values.size() && Follows(values[end], values[end - 1])) ++end;
    if (end - begin >= kShortestRun) {
      items.push_back(Format("{}..{}", values[begin], values[end - 1]));
      begin = end;
    } else {
      items.push_back(values[begin++]);
    }
  }
  return Format("{}", fmt::join(items, ","));
}

}  // namespace joist::internal::conformance
