// The payload of a histogram metric: a HistogramValue message.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "joist/model/bytes.h"

namespace joist::internal {

class Histogram {
 public:
  // Reads all of `in`.
  static Histogram Read(ByteReader& in);

  // Counts in different buckets cannot be added, so then `other` replaces this.
  void Merge(const Histogram& other);

  void Write(ByteWriter& out) const;

 private:
  uint64_t count_ = 0;
  std::string bucket_options_;  // Serialized.
  std::vector<uint64_t> bucket_counts_;
};

}  // namespace joist::internal
