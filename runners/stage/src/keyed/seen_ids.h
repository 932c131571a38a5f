// The ids that one key group has seen, as one attempt reads and changes them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_set.h>
#include <absl/status/statusor.h>

#include "joist/model/time.h"
#include "joist/stage/commit_record.h"
#include "keyed/deduplicating_step.h"
#include "keyed/state_overlay.h"

namespace joist::internal {

// What a bundle has cost the store.
struct IdReads {
  int64_t lookups = 0;  // Of ids that the filter could not rule out.
  int64_t scanned = 0;  // Ids that were read to build the filter.
};

// An id has expired once the input watermark is above its expiry. All arguments must outlive this.
class SeenIds {
 public:
  SeenIds(const KeyedContext& context, int key_group, IdSummary& summary, IdReads& reads);

  // Erases up to `limit` expired ids, if it is time to. Must come before any Insert().
  void EraseExpired(size_t limit);

  // Returns false, and changes nothing, if the id is there and has not expired.
  bool Insert(std::string_view address, Timestamp expiry);

  // Until this has succeeded, no answer of Insert() may be acted on.
  absl::StatusOr<KeyGroupDelta> Finish();

 private:
  Timestamp ErasureTime(Timestamp expiry) const;
  std::optional<Timestamp> FindExpiry(uint64_t hash, const std::string& id);
  bool ScanHashes(uint64_t first, const std::function<bool(uint64_t)>& visit);

  const KeyedContext& context_;
  IdSummary& summary_;
  IdReads& reads_;
  StateOverlay state_;
  absl::flat_hash_set<std::string> inserted_;
  std::vector<uint64_t> inserted_hashes_;
  Timestamp earliest_expiry_;  // As the summary's, once this attempt has committed.
};

}  // namespace joist::internal
