#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <absl/container/btree_map.h>

#include "input/main_input.h"
#include "joist/model/check.h"
#include "joist/model/time.h"

namespace joist::internal {

// Holds that share one reason. They are counted because many can share one instant.
class HoldCounts {
 public:
  explicit HoldCounts(std::string_view reason) : reason_(reason) {}

  void Add(Timestamp time) { ++counts_[time]; }

  void Release(Timestamp time) {
    const auto hold = counts_.find(time);
    JOIST_CHECK(hold != counts_.end(), "released a hold that was never added");
    if (--hold->second == 0) counts_.erase(hold);
  }

  std::optional<Hold> Earliest() const {
    if (counts_.empty()) return std::nullopt;
    return Hold{counts_.begin()->first, reason_};
  }

 private:
  std::string_view reason_;
  absl::btree_map<Timestamp, int64_t> counts_;
};

}  // namespace joist::internal
