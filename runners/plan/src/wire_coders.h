// The coders in which data crosses between an SDK and the runner.
#pragma once

#include <string_view>

#include "joist/model/bytes.h"
#include "joist/model/coder_spec.h"
#include "joist/model/urns.h"

namespace joist::internal {

inline bool IsKeyValue(const CoderSpec& coder) {
  return coder.urn == urn::kKvCoder && coder.components.size() == 2;
}

inline bool IsGlobalWindow(const CoderSpec& coder) { return coder.urn == urn::kGlobalWindowCoder; }

CoderSpec KvOf(CoderSpec key, CoderSpec value);
CoderSpec IterableOf(CoderSpec element);

// From kv(K, V) to kv(K, iterable(V)).
CoderSpec GroupsOf(const CoderSpec& pairs);

// `coder`, with a length prefix around each part that the runner cannot parse.
CoderSpec WireCoder(const CoderSpec& coder);

// A window coder from which the runner can read each window's end.
CoderSpec WireWindowCoder(const CoderSpec& window);

ValueCoders WireCoders(const ValueCoders& coders);

// For values that come in the outer context of `coder`, as a TestStream's do: the coder that
// PutOuterValue() writes them in. It has one length prefix around the whole, or none added.
CoderSpec WireCoderForOuterValues(const CoderSpec& coder);

// `wire` is a result of WireCoderForOuterValues(coder). Returns false if `value` is malformed.
bool PutOuterValue(ByteWriter& out, const CoderSpec& coder, const CoderSpec& wire,
                   std::string_view value);

}  // namespace joist::internal
