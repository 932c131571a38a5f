#include "joist/model/standard_coders.h"

#include <cstddef>

#include "joist/model/format.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

struct StandardCoder {
  urn::Urn urn;
  CoderKind kind;
  size_t components;
};

constexpr StandardCoder kStandardCoders[] = {
    {urn::kBytesCoder, CoderKind::kBytes, 0},
    {urn::kStringCoder, CoderKind::kString, 0},
    {urn::kBoolCoder, CoderKind::kBool, 0},
    {urn::kVarintCoder, CoderKind::kVarint, 0},
    {urn::kDoubleCoder, CoderKind::kDouble, 0},
    {urn::kKvCoder, CoderKind::kKv, 2},
    {urn::kIterableCoder, CoderKind::kIterable, 1},
    {urn::kStateBackedIterableCoder, CoderKind::kStateBackedIterable, 1},
    {urn::kNullableCoder, CoderKind::kNullable, 1},
    {urn::kShardedKeyCoder, CoderKind::kShardedKey, 1},
    {urn::kLengthPrefixCoder, CoderKind::kLengthPrefix, 1},
    {urn::kGlobalWindowCoder, CoderKind::kGlobalWindow, 0},
    {urn::kIntervalWindowCoder, CoderKind::kIntervalWindow, 0},
    {urn::kCustomWindowCoder, CoderKind::kCustomWindow, 1},
    {urn::kWindowedValueCoder, CoderKind::kWindowedValue, 2},
    {urn::kWindowedValueCoderV2, CoderKind::kWindowedValueV2, 2},
    {urn::kParamWindowedValueCoder, CoderKind::kParamWindowedValue, 2},
    {urn::kTimerCoder, CoderKind::kTimer, 2},
    {urn::kTimerCoderV2, CoderKind::kTimerV2, 2},
    {urn::kRowCoder, CoderKind::kRow, 0},
    {urn::kSchemaCoder, CoderKind::kSchema, 0},
};

}  // namespace

absl::StatusOr<CoderKind> KindOfCoder(const CoderSpec& coder) {
  for (const StandardCoder& standard : kStandardCoders) {
    if (coder.urn != standard.urn) continue;
    if (coder.components.size() == standard.components) return standard.kind;
    return absl::InvalidArgumentError(Format("coder '{}' has {} components, but takes {}",
                                             coder.urn, coder.components.size(),
                                             standard.components));
  }
  return absl::InvalidArgumentError(
      Format("coder '{}' is not a standard one, so it needs a length prefix", coder.urn));
}

absl::Status CheckCoderDepth(int depth) {
  if (depth <= kMaxCoderDepth) return absl::OkStatus();
  return absl::InvalidArgumentError(Format("a coder is nested more than {} deep", kMaxCoderDepth));
}

}  // namespace joist::internal
