#include "joist/model/state_use.h"

#include "joist/model/bytes.h"
#include "joist/model/check.h"

namespace joist::internal {

std::string StateUse::Encode() const {
  ByteWriter out;
  out.PutVarint(static_cast<uint64_t>(bundle));
  for (const int key_group : key_groups) out.PutVarint(static_cast<uint64_t>(key_group));
  return out.Release();
}

StateUse StateUse::Decode(std::string_view bytes) {
  ByteReader in(bytes);
  StateUse use{.bundle = static_cast<int64_t>(in.GetVarint())};
  while (!in.done()) use.key_groups.push_back(static_cast<int>(in.GetVarint()));
  JOIST_CHECK(in.ok(), "a transaction's token for user state is not a StateUse");
  return use;
}

}  // namespace joist::internal
