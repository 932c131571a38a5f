#include "bundle/merge_question.h"

#include <cstdint>

#include "joist/model/check.h"
#include "joist/model/wire.h"

namespace joist::internal {

void MergeQuestion::Add(std::string_view window) {
  merges_.try_emplace(merges_.end(), std::string(window));
}

void MergeQuestion::Write(ByteWriter& out) const {
  out.PutBigEndian(static_cast<uint32_t>(merges_.size()));
  for (const auto& [window, merged] : merges_) out.PutRaw(window);
}

void MergeQuestion::ReadAnswer(ByteReader& in, const WindowLayout& layout) {
  ReadIterable(in, [&] { layout.Read(in); });  // Those that stay as they are.
  ReadIterable(in, [&] {
    const std::string_view merged = layout.Read(in).bytes;
    ReadIterable(in, [&] {
      const auto consumed = merges_.find(layout.Read(in).bytes);
      if (consumed == merges_.end() || consumed->second) return in.Fail();
      consumed->second = merged;
    });
  });
}

const std::string& MergeQuestion::MergedInto(std::string_view window) const {
  const auto entry = merges_.find(window);
  JOIST_CHECK(entry != merges_.end(), "asked about a window that was never added");
  return entry->second ? *entry->second : entry->first;
}

}  // namespace joist::internal
