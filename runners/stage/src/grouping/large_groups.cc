#include "grouping/large_groups.h"

#include <utility>

#include "joist/model/status.h"
#include "storage/pages.h"

namespace joist::internal {

std::string LargeGroups::Add(std::vector<Page> pages) {
  const absl::MutexLock lock(&mutex_);
  groups_.push_back(std::move(pages));
  return IndexToken(groups_.size() - 1);
}

absl::StatusOr<StatePage> LargeGroups::Read(const StateRequest& request) const {
  if (request.operation != StateRequest::Operation::kGet) {
    return absl::InvalidArgumentError("A worker tried to change the values of a group.");
  }
  Page page;
  StatePage reply;
  {
    const absl::MutexLock lock(&mutex_);
    JOIST_ASSIGN_OR_RETURN(const size_t group, ParseIndexToken(request.key, groups_.size()));
    const std::vector<Page>& pages = groups_[group];
    size_t index = 0;
    if (!request.continuation.empty()) {
      JOIST_ASSIGN_OR_RETURN(index, ParseIndexToken(request.continuation, pages.size()));
    }
    page = pages[index];
    if (index + 1 < pages.size()) reply.continuation = IndexToken(index + 1);
  }
  JOIST_ASSIGN_OR_RETURN(const PinnedBytes pinned, page.Read());
  reply.data = pinned.bytes;
  return reply;
}

}  // namespace joist::internal
