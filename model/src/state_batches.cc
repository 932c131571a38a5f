#include "joist/model/state_batches.h"

#include <cstdint>

namespace joist::internal {

std::string EncodeStateBatch(const std::vector<StateRequest>& requests) {
  ByteWriter out;
  for (const StateRequest& request : requests) {
    out.PutByte(static_cast<uint8_t>(request.operation));
    out.PutByte(static_cast<uint8_t>(request.kind));
    for (const std::string* text : {&request.transform_id, &request.name, &request.window,
                                    &request.key, &request.map_key, &request.data}) {
      out.PutBytes(*text);
    }
    out.PutVarint(static_cast<uint64_t>(request.range_start));
    out.PutVarint(static_cast<uint64_t>(request.range_end));
  }
  return out.Release();
}

void ReadFromStateBatch(ByteReader& in, StateRequest& request) {
  request.operation = static_cast<StateRequest::Operation>(in.GetByte());
  request.kind = static_cast<StateRequest::Kind>(in.GetByte());
  const bool is_for_user_state =
      request.kind >= StateRequest::Kind::kBag && request.kind <= StateRequest::Kind::kOrderedList;
  if (request.operation > StateRequest::Operation::kClear || !is_for_user_state) in.Fail();
  for (std::string* text : {&request.transform_id, &request.name, &request.window, &request.key,
                            &request.map_key, &request.data}) {
    *text = in.GetBytes();
  }
  request.range_start = static_cast<int64_t>(in.GetVarint());
  request.range_end = static_cast<int64_t>(in.GetVarint());
}

}  // namespace joist::internal
