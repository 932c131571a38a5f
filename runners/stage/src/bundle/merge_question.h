#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "joist/model/bytes.h"
#include "joist/model/layout.h"

namespace joist::internal {

// The windows of one key, as the stage's merge_windows program is asked about them.
class MergeQuestion {
 public:
  // Adding a window again changes nothing.
  void Add(std::string_view window);

  void Write(ByteWriter& out) const;

  // Fails `in` if the answer consumes a window twice, or one that was not added.
  void ReadAnswer(ByteReader& in, const WindowLayout& layout);

  // What an added window has become, which is itself if it did not merge.
  const std::string& MergedInto(std::string_view window) const;

 private:
  std::map<std::string, std::optional<std::string>, std::less<>> merges_;
};

}  // namespace joist::internal
