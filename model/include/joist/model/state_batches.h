// Many writes to user state in one request, since a message costs far more than a small write.
#pragma once

namespace joist::internal {

// A runner that accepts batches has this key in the initial metadata of its state stream.
inline constexpr const char* kAcceptsStateBatches = "joist-state-batches";

// A batch appends to the runner's key of this name. Its data is whole StateRequests, each after its
// length. They apply in order, and the batch gets one reply.
inline constexpr const char* kStateBatchKey = "joist:state:batch:v1";

}  // namespace joist::internal
