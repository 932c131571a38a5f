// What a bundle sees of a side input.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include "joist/model/bundle.h"
#include "joist/model/layout.h"
#include "joist/plan/drain.h"
#include "joist/plan/plan.h"
#include "joist/stage/commit_record.h"

namespace joist::internal {

// One version of one side input. Immutable, so any thread may read it.
class SideView {
 public:
  // An empty side input. `token_prefix` must differ from that of any other side input of any job.
  // Replies hold about `reply_bytes`.
  SideView(const SideInput& side, std::string token_prefix, size_t reply_bytes);

  // The next version, in which `windows` take the place of their older selves.
  std::shared_ptr<const SideView> With(const std::vector<SideWindow>& windows) const;

  // The same version, less the windows whose last instant is before `time`. Tells of each of them.
  std::shared_ptr<const SideView> From(Timestamp time, const WindowLayout& layout,
                                       const std::function<void(const SideWindow&)>& on_drop) const;

  // Null for a window that has no values.
  const SideWindow* Find(std::string_view window) const;

  CacheToken cache_token() const;

  bool Serves(const StateRequest& request) const {
    const std::string& reader = side_->transform_id;
    return request.name == side_->name &&
           (request.transform_id == reader || request.transform_id == TruncatingStepId(reader));
  }

  absl::StatusOr<StatePage> Read(const StateRequest& request) const;

 private:
  // The values of one key of a multimap, or all those of an iterable.
  absl::StatusOr<StatePage> ReadValues(const SideWindow& window, std::string_view key,
                                       std::string_view continuation) const;
  absl::StatusOr<StatePage> ReadKeys(const SideWindow& window, bool with_values,
                                     std::string_view continuation) const;

  const SideInput* side_;
  std::string token_prefix_;
  size_t reply_bytes_;
  int64_t version_ = 0;
  absl::flat_hash_map<std::string, std::shared_ptr<const SideWindow>> windows_;
};

using SideViews = std::vector<std::shared_ptr<const SideView>>;

bool IsForSideInput(const StateRequest& request);

}  // namespace joist::internal
