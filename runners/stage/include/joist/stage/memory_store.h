#pragma once

#include <memory>

#include "joist/stage/ordered_store.h"

namespace joist::internal {

// An OrderedStore that lives as long as its job's process.
std::unique_ptr<OrderedStore> MakeMemoryStore(int key_groups);

}  // namespace joist::internal
