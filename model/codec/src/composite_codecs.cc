#include <cstddef>
#include <utility>

#include "codec.h"
#include "joist/model/format.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

class Tuple final : public DynamicCodec {
 public:
  explicit Tuple(std::vector<CodecPtr> parts) : parts_(std::move(parts)) {}

  absl::Status Encode(const Value& value, CoderContext context, ByteWriter& out) const override {
    const Value::List* items = ListOfSize(value, parts_.size());
    if (items == nullptr) return Expected(Format("a list of {} items", parts_.size()));
    for (size_t i = 0; i < parts_.size(); ++i) {
      JOIST_RETURN_IF_ERROR(parts_[i]->Encode((*items)[i], ContextOf(i, context), out));
    }
    return absl::OkStatus();
  }

  Value Decode(ByteReader& in, CoderContext context, Decoding& decoding) const override {
    Value::List items;
    items.reserve(parts_.size());
    for (size_t i = 0; i < parts_.size(); ++i) {
      items.push_back(parts_[i]->Decode(in, ContextOf(i, context), decoding));
    }
    return {std::move(items)};
  }

 private:
  CoderContext ContextOf(size_t part, CoderContext whole) const {
    return part + 1 == parts_.size() ? whole : CoderContext::kNested;
  }

  std::vector<CodecPtr> parts_;
};

// Itself, and all that it holds.
int64_t CountValues(const Value& value) {
  int64_t count = 1;
  if (const auto* items = std::get_if<Value::List>(&value.data)) {
    for (const Value& item : *items) count += CountValues(item);
  }
  return count;
}

class Iterable final : public DynamicCodec {
 public:
  Iterable(CodecPtr element, bool state_backed)
      : element_(std::move(element)), state_backed_(state_backed) {}

  absl::Status Encode(const Value& value, CoderContext, ByteWriter& out) const override {
    const auto* elements = std::get_if<Value::List>(&value.data);
    if (elements == nullptr || !std::in_range<int32_t>(elements->size())) return Expected("a list");
    out.PutBigEndian(static_cast<uint32_t>(elements->size()));
    for (const Value& element : *elements) {
      JOIST_RETURN_IF_ERROR(element_->Encode(element, CoderContext::kNested, out));
    }
    return absl::OkStatus();
  }

  Value Decode(ByteReader& in, CoderContext, Decoding& decoding) const override {
    Value::List elements;
    const std::string_view token = ReadIterableBlocks(in, [&](int64_t count) {
      for (; count > 0 && in.ok(); --count) DecodeElement(in, decoding, elements, count);
    });
    if (!token.empty() && !(state_backed_ && DecodeRest(token, decoding, elements))) in.Fail();
    return {std::move(elements)};
  }

 private:
  // Empty elements are counted over the whole value, since nesting would multiply a local limit.
  // If one takes no bytes then none does, so `left`, which includes this one, is refused at once.
  void DecodeElement(ByteReader& in, Decoding& decoding, Value::List& elements,
                     int64_t left = 1) const {
    const char* const start = in.position();
    elements.push_back(element_->Decode(in, CoderContext::kNested, decoding));
    if (in.position() != start) return;
    const int64_t cost = CountValues(elements.back());
    if (left > decoding.empty_elements_left / cost) in.Fail();
    decoding.empty_elements_left -= cost;
  }

  // Returns whether it succeeded.
  bool DecodeRest(std::string_view token, Decoding& decoding, Value::List& elements) const {
    if (!*decoding.read_rest) {
      decoding.failure = absl::FailedPreconditionError(
          "part of an iterable is kept in the runner's state, and nothing was given to read it");
      return false;
    }
    const absl::StatusOr<std::string> rest = (*decoding.read_rest)(token);
    if (!rest.ok()) {
      decoding.failure = rest.status();
      return false;
    }
    ByteReader in(*rest);
    while (!in.done()) DecodeElement(in, decoding, elements);
    return in.ok();
  }

  CodecPtr element_;
  bool state_backed_;
};

class Optional final : public DynamicCodec {
 public:
  Optional(CodecPtr inner, bool flag_if_present)
      : inner_(std::move(inner)), flag_if_present_(flag_if_present) {}

  absl::Status Encode(const Value& value, CoderContext context, ByteWriter& out) const override {
    const bool present = !value.is_null();
    out.PutByte(present == flag_if_present_ ? 1 : 0);
    return present ? inner_->Encode(value, context, out) : absl::OkStatus();
  }

  Value Decode(ByteReader& in, CoderContext context, Decoding& decoding) const override {
    if (GetBool(in) != flag_if_present_) return {};
    return inner_->Decode(in, context, decoding);
  }

 private:
  CodecPtr inner_;
  bool flag_if_present_;
};

class LengthPrefix final : public DynamicCodec {
 public:
  explicit LengthPrefix(CodecPtr inner) : inner_(std::move(inner)) {}

  absl::Status Encode(const Value& value, CoderContext, ByteWriter& out) const override {
    ByteWriter body;
    JOIST_RETURN_IF_ERROR(inner_->Encode(value, CoderContext::kOuter, body));
    out.PutBytes(body.view());
    return absl::OkStatus();
  }

  Value Decode(ByteReader& in, CoderContext, Decoding& decoding) const override {
    ByteReader body(in.GetBytes());
    Value value = inner_->Decode(body, CoderContext::kOuter, decoding);
    if (!body.ok() || !body.done()) in.Fail();
    return value;
  }

 private:
  CodecPtr inner_;
};

class AlwaysNested final : public DynamicCodec {
 public:
  explicit AlwaysNested(CodecPtr inner) : inner_(std::move(inner)) {}

  absl::Status Encode(const Value& value, CoderContext, ByteWriter& out) const override {
    return inner_->Encode(value, CoderContext::kNested, out);
  }

  Value Decode(ByteReader& in, CoderContext, Decoding& decoding) const override {
    return inner_->Decode(in, CoderContext::kNested, decoding);
  }

 private:
  CodecPtr inner_;
};

class ConstantPrefix final : public DynamicCodec {
 public:
  ConstantPrefix(Value::List constants, CodecPtr last)
      : constants_(std::move(constants)), last_(std::move(last)) {}

  absl::Status Encode(const Value& value, CoderContext context, ByteWriter& out) const override {
    const size_t size = constants_.size() + 1;
    const Value::List* items = ListOfSize(value, size);
    if (items == nullptr) return Expected(Format("a list of {} items", size));
    return last_->Encode(items->back(), context, out);
  }

  Value Decode(ByteReader& in, CoderContext context, Decoding& decoding) const override {
    Value::List items = constants_;
    items.push_back(last_->Decode(in, context, decoding));
    return {std::move(items)};
  }

 private:
  Value::List constants_;
  CodecPtr last_;
};

}  // namespace

CodecPtr TupleCodec(std::vector<CodecPtr> parts) {
  return std::make_shared<Tuple>(std::move(parts));
}

CodecPtr IterableCodec(CodecPtr element) {
  return std::make_shared<Iterable>(std::move(element), /*state_backed=*/false);
}

CodecPtr StateBackedIterableCodec(CodecPtr element) {
  return std::make_shared<Iterable>(std::move(element), /*state_backed=*/true);
}

CodecPtr OptionalCodec(CodecPtr inner, bool flag_if_present) {
  return std::make_shared<Optional>(std::move(inner), flag_if_present);
}

CodecPtr LengthPrefixCodec(CodecPtr inner) {
  return std::make_shared<LengthPrefix>(std::move(inner));
}

CodecPtr AlwaysNestedCodec(CodecPtr inner) {
  return std::make_shared<AlwaysNested>(std::move(inner));
}

CodecPtr ConstantPrefixCodec(Value::List constants, CodecPtr last) {
  return std::make_shared<ConstantPrefix>(std::move(constants), std::move(last));
}

}  // namespace joist::internal
