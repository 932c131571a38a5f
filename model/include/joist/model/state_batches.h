// Many requests for user state in one message, since a message costs far more than a small request.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "joist/model/bundle.h"
#include "joist/model/bytes.h"

namespace joist::internal {

// A runner that accepts batches has this key in the initial metadata of its state stream.
inline constexpr const char* kAcceptsStateBatches = "joist-state-batches";

// A batch gets the runner's key of this name, and has its requests in place of a continuation
// token. They apply in order. The reply's data has the bytes of each read's values, up to the first
// read that would need a second page or would take it past kMaxStateBatchReply.
inline constexpr const char* kStateBatchKey = "joist:state:batch:v1";

inline constexpr size_t kMaxStateBatchReply = size_t{1} << 20;

// A request has no continuation here.
std::string EncodeStateBatch(const std::vector<StateRequest>& requests);

// Reads the next request of a batch, or fails the reader.
void ReadFromStateBatch(ByteReader& in, StateRequest& request);

}  // namespace joist::internal
