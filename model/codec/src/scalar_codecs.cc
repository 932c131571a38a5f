#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

#include "codec.h"

namespace joist::internal {
namespace {

// One alternative of Value, encoded alike in both contexts.
template <typename T>
class Scalar final : public DynamicCodec {
 public:
  struct Functions {
    void (*put)(ByteWriter&, T);
    T (*get)(ByteReader&);
    bool (*fits)(T) = [](T) { return true; };
  };

  Scalar(const char* description, Functions functions)
      : description_(description), functions_(functions) {}

  absl::Status Encode(const Value& value, CoderContext, ByteWriter& out) const override {
    const T* scalar = std::get_if<T>(&value.data);
    if (scalar == nullptr || !functions_.fits(*scalar)) return Expected(description_);
    functions_.put(out, *scalar);
    return absl::OkStatus();
  }

  Value Decode(ByteReader& in, CoderContext, Decoding&) const override {
    return {functions_.get(in)};
  }

 private:
  const char* description_;
  Functions functions_;
};

template <typename T>
CodecPtr MakeScalar(const char* description, typename Scalar<T>::Functions functions) {
  return std::make_shared<Scalar<T>>(description, functions);
}

template <typename Narrow>
bool Fits(int64_t value) {
  return std::in_range<Narrow>(value);
}

template <typename Narrow>
CodecPtr BigEndianCodec(const char* description) {
  using Bits = std::make_unsigned_t<Narrow>;
  return MakeScalar<int64_t>(
      description,
      {.put = [](ByteWriter& out, int64_t value) { out.PutBigEndian(static_cast<Bits>(value)); },
       .get = [](ByteReader& in) { return int64_t{static_cast<Narrow>(in.GetBigEndian<Bits>())}; },
       .fits = Fits<Narrow>});
}

void PutInt32(ByteWriter& out, int64_t value) { out.PutVarint(static_cast<uint32_t>(value)); }

// A negative number may have been written as 32 bits or as 64.
int64_t GetInt32(ByteReader& in) {
  const auto value = static_cast<int64_t>(in.GetVarint());
  if (!Fits<int32_t>(value) && !Fits<uint32_t>(value)) in.Fail();
  return static_cast<int32_t>(value);
}

void PutFloat(ByteWriter& out, double value) {
  out.PutBigEndian(std::bit_cast<uint32_t>(static_cast<float>(value)));
}

double GetFloat(ByteReader& in) { return std::bit_cast<float>(in.GetBigEndian<uint32_t>()); }

bool FitsFloat(double value) {
  return !std::isfinite(value) || std::abs(value) <= std::numeric_limits<float>::max();
}

class Bytes final : public DynamicCodec {
 public:
  absl::Status Encode(const Value& value, CoderContext context, ByteWriter& out) const override {
    const auto* bytes = std::get_if<std::string>(&value.data);
    if (bytes == nullptr) return Expected("a string");
    if (context == CoderContext::kNested) out.PutVarint(bytes->size());
    out.PutRaw(*bytes);
    return absl::OkStatus();
  }

  Value Decode(ByteReader& in, CoderContext context, Decoding&) const override {
    const uint64_t size = context == CoderContext::kNested ? in.GetVarint() : in.remaining();
    return {std::string(in.GetRaw(size))};
  }
};

class PaneAndMetadata final : public DynamicCodec {
 public:
  absl::Status Encode(const Value& value, CoderContext, ByteWriter& out) const override {
    const Value::List* parts = ListOfSize(value, 2);
    const auto* pane = parts == nullptr ? nullptr : std::get_if<PaneInfo>(&parts->front().data);
    if (pane == nullptr) return Expected("a list of a pane and its metadata");

    if (const auto* metadata = std::get_if<std::string>(&parts->back().data)) {
      PutPaneWithMetadata(out, *pane, *metadata);
    } else if (parts->back().is_null()) {
      PutPane(out, *pane);
    } else {
      return Expected("metadata that is a string or null");
    }
    return absl::OkStatus();
  }

  Value Decode(ByteReader& in, CoderContext, Decoding&) const override {
    const auto [pane, metadata] = GetPaneWithMetadata(in);
    return {Value::List{Value{pane}, metadata ? Value{std::string(*metadata)} : Value{}}};
  }
};

}  // namespace

CodecPtr BytesCodec() { return std::make_shared<Bytes>(); }

CodecPtr BoolCodec() {
  return MakeScalar<bool>(
      "a boolean",
      {.put = [](ByteWriter& out, bool value) { out.PutByte(value ? 1 : 0); }, .get = GetBool});
}

CodecPtr Int8Codec() { return BigEndianCodec<int8_t>("an 8-bit integer"); }

CodecPtr Int16Codec() { return BigEndianCodec<int16_t>("a 16-bit integer"); }

CodecPtr Int32Codec() {
  return MakeScalar<int64_t>("a 32-bit integer",
                             {.put = PutInt32, .get = GetInt32, .fits = Fits<int32_t>});
}

CodecPtr Int64Codec() {
  return MakeScalar<int64_t>(
      "an integer",
      {.put = [](ByteWriter& out, int64_t value) { out.PutVarint(static_cast<uint64_t>(value)); },
       .get = [](ByteReader& in) { return static_cast<int64_t>(in.GetVarint()); }});
}

CodecPtr FloatCodec() {
  return MakeScalar<double>("a double within the range of a float",
                            {.put = PutFloat, .get = GetFloat, .fits = FitsFloat});
}

CodecPtr DoubleCodec() {
  return MakeScalar<double>("a double", {.put = PutDouble, .get = GetDouble});
}

CodecPtr TimestampCodec() {
  return MakeScalar<Timestamp>("a timestamp", {.put = PutTimestamp, .get = GetTimestamp});
}

CodecPtr IntervalWindowCodec() {
  return MakeScalar<IntervalWindow>(
      "an interval window",
      {.put = [](ByteWriter& out, IntervalWindow window) { PutIntervalWindow(out, window); },
       .get = GetIntervalWindow});
}

CodecPtr PaneCodec() {
  return MakeScalar<PaneInfo>(
      "a pane",
      {.put = [](ByteWriter& out, PaneInfo pane) { PutPane(out, pane); }, .get = GetPane});
}

CodecPtr PaneWithMetadataCodec() { return std::make_shared<PaneAndMetadata>(); }

}  // namespace joist::internal
