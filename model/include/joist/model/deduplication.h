// How a pipeline asks the runner to drop records that it has seen. Joist's own addition to the
// portable model.
#pragma once

#include "joist/model/urns.h"

namespace joist::internal {
namespace urn {

// A composite from kv(id, V) to kv(id, V). In each window it passes the first value of an id, and
// drops the others until the watermark is more than a horizon past that one. Its payload is the
// horizon in milliseconds, as decimal digits. Its children do the same on other runners.
inline constexpr Urn kDeduplicate = "joist:transform:deduplicate:v1";

}  // namespace urn

// The counters that it reports, as a user's function would.
inline constexpr const char* kDeduplicationCounters = "joist.deduplicate";
inline constexpr const char* kDuplicatesDropped = "duplicates_dropped";
inline constexpr const char* kStoreReads = "store_reads";
inline constexpr const char* kIdsScanned = "ids_scanned";

}  // namespace joist::internal
