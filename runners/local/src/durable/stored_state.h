// A stage's keyed state in the database, with as many key groups in memory as the budget allows.
#pragma once

#include <memory>
#include <string>

#include "durable/commit_writer.h"
#include "joist/host/database.h"
#include "joist/host/memory_budget.h"
#include "joist/stage/ordered_store.h"

namespace joist::internal {

// `prefix` is that of the stage's rows. Apply() is for use inside the loop, and hands its writes to
// `writer`. Opening reads nothing.
std::unique_ptr<OrderedStore> OpenStoredState(const Database& database, const std::string& prefix,
                                              int key_groups, MemoryAccount& memory,
                                              CommitWriter& writer);

}  // namespace joist::internal
