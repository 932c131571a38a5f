#include "histogram.h"

#include <algorithm>
#include <cstddef>

#include "proto_fields.h"

namespace joist::internal {
namespace {

constexpr uint64_t kCountField = 1;
constexpr uint64_t kBucketOptionsField = 2;
constexpr uint64_t kBucketCountsField = 3;

}  // namespace

Histogram Histogram::Read(ByteReader& in) {
  Histogram histogram;
  while (!in.done()) {
    const ProtoField field = GetProtoField(in);
    if (field.Is(kCountField, ProtoField::kVarint)) {
      histogram.count_ = field.varint;
    } else if (field.Is(kBucketOptionsField, ProtoField::kDelimited)) {
      histogram.bucket_options_ = field.bytes;
    } else if (field.Is(kBucketCountsField, ProtoField::kVarint)) {
      histogram.bucket_counts_.push_back(field.varint);
    } else if (field.Is(kBucketCountsField, ProtoField::kDelimited)) {
      ByteReader packed(field.bytes);
      while (!packed.done()) histogram.bucket_counts_.push_back(packed.GetVarint());
      if (!packed.ok()) in.Fail();
    }
  }
  return histogram;
}

void Histogram::Merge(const Histogram& other) {
  if (other.count_ == 0) return;
  if (bucket_options_ != other.bucket_options_) {
    *this = other;
    return;
  }
  count_ += other.count_;
  bucket_counts_.resize(std::max(bucket_counts_.size(), other.bucket_counts_.size()));
  for (size_t i = 0; i < other.bucket_counts_.size(); ++i) {
    bucket_counts_[i] += other.bucket_counts_[i];
  }
}

void Histogram::Write(ByteWriter& out) const {
  ByteWriter packed;
  for (const uint64_t count : bucket_counts_) packed.PutVarint(count);
  PutVarintField(out, kCountField, count_);
  PutDelimitedField(out, kBucketOptionsField, bucket_options_);
  PutDelimitedField(out, kBucketCountsField, packed.view());
}

}  // namespace joist::internal
