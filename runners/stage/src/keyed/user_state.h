// A stateful DoFn's bags, multimaps and ordered lists.
#pragma once

#include <absl/status/statusor.h>

#include "joist/model/bundle.h"
#include "keyed/key_group_state.h"
#include "keyed/keyed_format.h"
#include "keyed/keyed_step.h"

namespace joist::internal {

// Carries out a request for the state of `scope`. Pages end between elements.
absl::StatusOr<StatePage> ServeUserState(const KeyedContext& context, KeyGroupState& state,
                                         const KeyedWindow& scope, const StateRequest& request);

void EraseUserState(KeyGroupState& state, const KeyedWindow& scope);

// Erases about `limit` entries, of any key and window. Returns true only if none is left.
bool EraseSomeUserState(KeyGroupState& state, size_t limit);

}  // namespace joist::internal
