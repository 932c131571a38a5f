// The file of a saved bundle: all that came from the runner, in order. After kBundleFileMagic, each
// record is a byte for its kind and two byte strings, each with its length as a varint.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "joist/model/bundle.h"
#include "joist/model/bytes.h"
#include "joist/model/state_batches.h"

namespace joist::internal {

inline constexpr std::string_view kBundleFileMagic = "joist bundle 1\n";

// With the meaning of its two strings.
enum class BundleRecord : uint8_t {
  kDescriptor,  // "direct" if the coders are checked, and a ProcessBundleDescriptor. It is first.
  kInput,       // Nothing, and windowed values.
  kTimers,      // The family, and timers.
  kAnswer,      // The QuestionOf() a read, and its page: the continuation, then the data.
  kBatchLimit,  // The ordinal of a batch that was slow, and the limit of the next. Both in decimal.
};

// Equal for equal reads.
inline std::string QuestionOf(const StateRequest& read) {
  return EncodeStateBatch({read}) + read.continuation;
}

}  // namespace joist::internal
