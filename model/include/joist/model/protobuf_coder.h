// Protocol Buffers messages as elements. They are recognized by their methods, so that only a
// program which has messages needs protobuf's headers. Other SDKs see the serialized bytes.
#pragma once

#include <climits>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

#include "joist/model/coder.h"

namespace joist::internal {

template <typename T>
concept ProtobufMessage = !HasUserCoder<T> && requires(T& message, std::string& bytes) {
  message.SerializePartialToString(&bytes);
  message.ParsePartialFromArray(bytes.data(), 0);
};

template <ProtobufMessage T>
struct Codec<T> {
  // Protobuf promises no canonical form: map entries and unknown fields come in any order.
  static constexpr bool kDeterministic = false;
  static constexpr bool kIsComparable = false;

  static CoderSpec Spec() { return Codec<Bytes>::Spec(); }
  static void Encode(const T& message, ByteWriter& out) {
    std::string bytes;
    if (!message.SerializePartialToString(&bytes)) {
      throw std::length_error("a protobuf message is too large to be serialized");
    }
    out.PutBytes(bytes);
  }
  static void Decode(ByteReader& in, T& message) {
    const std::string_view bytes = in.GetBytes();
    if (bytes.size() > INT_MAX ||
        !message.ParsePartialFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
      in.Fail();
    }
  }
  static bool Same(const T& /*a*/, const T& /*b*/) { return true; }
  static size_t HeapBytes(const T& /*message*/) { return 4096; }  // Unknown, so not small.
};

}  // namespace joist::internal
