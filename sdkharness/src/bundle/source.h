// Where a bundle's input enters, and where the bundle is split.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "bundle/bundle_channel.h"
#include "bundle/windowed_codec.h"
#include "joist/harness/operator.h"

namespace joist::internal {

struct SplitRequest {
  double fraction = 0;  // Of the remaining work, to keep.
  int64_t estimated_elements = 0;
  std::vector<int64_t> allowed_points;  // Empty if all are.
};

struct SourceSplit {
  int64_t last_primary = 0;
  int64_t first_residual = 0;
  std::optional<SplittableElement::Halves> halves;  // Of the one element between the two.
};

class Source {
 public:
  // `splittable` is set if the source feeds a splittable DoFn and nothing else.
  Source(const ValueCoders& wire, std::unique_ptr<Batch> batch, SplittableElement* splittable);

  Outlet& outlet() { return outlet_; }

  void StartBundle();

  // Sends the input on, up to any split.
  void Run(BundleChannel& channel);

  // These two are thread-safe.
  std::optional<SourceSplit> TrySplit(const SplitRequest& request);
  int64_t read_index() const;

 private:
  // Returns false at the split.
  bool SendBatch(ByteReader& in);

  std::unique_ptr<Batch> batch_;
  Outlet outlet_;
  WindowedDecoder decoder_;
  SplittableElement* splittable_;

  mutable std::mutex mutex_;
  int64_t claimed_ = 0;          // Values that can no longer be handed back. Guarded by mutex_.
  int64_t stop_ = 0;             // The first value that is not ours. Guarded by mutex_.
  bool is_one_element_ = false;  // Whether the last value was in one window. Guarded by mutex_.
  bool has_ended_ = true;        // Guarded by mutex_.
};

}  // namespace joist::internal
