// The unit that the sorter handles: some values that belong together.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include <absl/status/status.h>

#include "joist/model/bytes.h"
#include "joist/model/time.h"
#include "joist/model/windowing.h"
#include "joist/stage/block.h"

namespace joist::internal {

struct Segment {
  std::string_view key;     // Segments of one key come together, but keys come in no useful order.
  std::string_view subkey;  // Orders the segments of a key.
  Timestamp time;           // Of all the values, as CombineTimes() has it.
  int64_t count = 1;
  std::string_view values;
};

inline Timestamp CombineTimes(Windowing::OutputTime rule, Timestamp a, Timestamp b) {
  return rule == Windowing::OutputTime::kLatestInPane ? std::max(a, b) : std::min(a, b);
}

// All of a segment but its key.
inline void PutSegmentBody(ByteWriter& out, const Segment& segment) {
  out.PutBytes(segment.subkey);
  out.PutVarint(static_cast<uint64_t>(segment.time.millis()));
  out.PutVarint(static_cast<uint64_t>(segment.count));
  out.PutBytes(segment.values);
}

inline void GetSegmentBody(ByteReader& in, Segment& segment) {
  segment.subkey = in.GetBytes();
  segment.time = Timestamp::FromMillis(static_cast<int64_t>(in.GetVarint()));
  segment.count = static_cast<int64_t>(in.GetVarint());
  segment.values = in.GetBytes();
}

inline void PutSegment(ByteWriter& out, const Segment& segment) {
  out.PutBytes(segment.key);
  PutSegmentBody(out, segment);
}

class SegmentCursor {
 public:
  virtual ~SegmentCursor() = default;

  // Returns null at the end and on an error. The segment lasts until the next call.
  virtual const Segment* Next() = 0;

  const absl::Status& status() const { return status_; }

 protected:
  absl::Status status_;
};

// Reads pages of PutSegment() records, which must outlive it.
class RunCursor final : public SegmentCursor {
 public:
  explicit RunCursor(std::span<const Page> pages) : unread_(pages) {}

  const Segment* Next() override;

  // If so, the rest of the run is the last pages_left() pages.
  bool is_at_page_end() const { return in_.done(); }
  size_t pages_left() const { return unread_.size(); }

 private:
  std::span<const Page> unread_;
  PinnedBytes page_;
  ByteReader in_{{}};
  Segment segment_;
};

}  // namespace joist::internal
