// The checks of what the harness stores.
#pragma once

#include <string_view>

namespace joist::internal {

// `input` is packs, each with its length. They are refused, or merge to what a plain map gives.
void CheckPacks(std::string_view input);

// A bundle that was saved for replay gives no more input than its file holds.
void CheckSavedBundle(std::string_view input);

}  // namespace joist::internal
