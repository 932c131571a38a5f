#include "wire_coders.h"

#include <cstddef>
#include <map>
#include <utility>

#include "joist/model/layout.h"

namespace joist::internal {
namespace {

bool IsParseable(const CoderSpec& coder) {
  static const std::map<std::string_view, size_t> kComponentCounts = {
      {urn::kBytesCoder, 0},          {urn::kStringCoder, 0},     {urn::kBoolCoder, 0},
      {urn::kVarintCoder, 0},         {urn::kDoubleCoder, 0},     {urn::kGlobalWindowCoder, 0},
      {urn::kIntervalWindowCoder, 0}, {urn::kKvCoder, 2},         {urn::kIterableCoder, 1},
      {urn::kNullableCoder, 1},       {urn::kShardedKeyCoder, 1}, {urn::kLengthPrefixCoder, 1}};
  const auto known = kComponentCounts.find(coder.urn);
  return known != kComponentCounts.end() && known->second == coder.components.size();
}

CoderSpec LengthPrefixed(const CoderSpec& coder) {
  return {.urn = urn::kLengthPrefixCoder, .components = {coder}};
}

// The empty view that a failed reader returns makes its caller write nothing.
std::string_view ReadNested(const CoderSpec& coder, ByteReader& in) {
  const absl::StatusOr<ValueLayout> layout = ValueLayout::For(coder);
  if (layout.ok()) return layout->Read(in);
  in.Fail();
  return {};
}

// The two contexts differ only in a string that ends the value: in the outer one it has no length.
void CopyAsNested(const CoderSpec& coder, ByteReader& in, ByteWriter& out) {
  if (coder.urn == urn::kBytesCoder || coder.urn == urn::kStringCoder) {
    out.PutBytes(in.GetRaw(in.remaining()));
  } else if (coder.urn == urn::kKvCoder) {
    out.PutRaw(ReadNested(coder.components[0], in));
    CopyAsNested(coder.components[1], in, out);
  } else if (coder.urn == urn::kNullableCoder) {
    const uint8_t is_present = in.GetByte();
    out.PutByte(is_present);
    if (is_present != 0) CopyAsNested(coder.components[0], in, out);
  } else {
    out.PutRaw(ReadNested(coder, in));
  }
}

}  // namespace

CoderSpec KvOf(CoderSpec key, CoderSpec value) {
  CoderSpec pair{.urn = urn::kKvCoder};
  pair.components.push_back(std::move(key));
  pair.components.push_back(std::move(value));
  return pair;
}

CoderSpec IterableOf(CoderSpec element) {
  CoderSpec iterable{.urn = urn::kIterableCoder};
  iterable.components.push_back(std::move(element));
  return iterable;
}

CoderSpec GroupsOf(const CoderSpec& pairs) {
  return KvOf(pairs.components[0], IterableOf(pairs.components[1]));
}

CoderSpec WireCoder(const CoderSpec& coder) {
  if (!IsParseable(coder)) return LengthPrefixed(coder);
  if (coder.urn == urn::kLengthPrefixCoder) return coder;
  CoderSpec wire{.urn = coder.urn, .payload = coder.payload};
  for (const CoderSpec& component : coder.components) {
    wire.components.push_back(WireCoder(component));
  }
  return wire;
}

CoderSpec WireWindowCoder(const CoderSpec& window) {
  if (IsGlobalWindow(window) || window.urn == urn::kIntervalWindowCoder) return window;
  const bool has_end = window.urn == urn::kCustomWindowCoder && window.components.size() == 1;
  return {.urn = urn::kCustomWindowCoder,
          .components = {WireCoder(has_end ? window.components[0] : window)}};
}

ValueCoders WireCoders(const ValueCoders& coders) {
  return {.element = WireCoder(coders.element), .window = WireWindowCoder(coders.window)};
}

CoderSpec WireCoderForOuterValues(const CoderSpec& coder) {
  return WireCoder(coder) == coder ? coder : LengthPrefixed(coder);
}

bool PutOuterValue(ByteWriter& out, const CoderSpec& coder, const CoderSpec& wire,
                   std::string_view value) {
  if (wire != coder) {
    out.PutBytes(value);
    return true;
  }
  ByteReader in(value);
  CopyAsNested(coder, in, out);
  return in.ok() && in.done();
}

}  // namespace joist::internal
