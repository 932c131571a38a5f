// Recognizes the coders whose encoding the portable model defines.
#pragma once

#include <cstdint>

#include <absl/status/statusor.h>

#include "joist/model/coder_spec.h"

namespace joist::internal {

// Whatever walks a coder or a schema refuses one that is nested deeper.
inline constexpr int kMaxCoderDepth = 64;

enum class CoderKind : uint8_t {
  kBytes,
  kString,
  kBool,
  kVarint,
  kDouble,
  kKv,
  kIterable,
  kStateBackedIterable,
  kNullable,
  kShardedKey,
  kLengthPrefix,
  kGlobalWindow,
  kIntervalWindow,
  kCustomWindow,
  kWindowedValue,
  kWindowedValueV2,  // The v2 coders may carry element metadata after the pane.
  kParamWindowedValue,
  kTimer,
  kTimerV2,
  kRow,
  kSchema,  // A row that its SDK converts to and from a type of its own.
};

// Fails if the coder is not standard or has the wrong number of components. Looks no deeper.
absl::StatusOr<CoderKind> KindOfCoder(const CoderSpec& coder);

// Fails if `depth` is beyond kMaxCoderDepth.
absl::Status CheckCoderDepth(int depth);

}  // namespace joist::internal
