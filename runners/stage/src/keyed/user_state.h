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

// The first `limit` of them, or at least one if there is any.
std::vector<KeyedWindow> FindWindowsWithState(KeyGroupState& state, const KeyedFormat& format,
                                              size_t limit);

}  // namespace joist::internal
