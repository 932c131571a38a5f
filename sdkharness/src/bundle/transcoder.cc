#include "bundle/transcoder.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "joist/harness/coder_match.h"
#include "joist/harness/operator.h"
#include "joist/model/format.h"
#include "joist/model/layout.h"
#include "joist/model/packs.h"
#include "joist/model/row_converter.h"
#include "joist/model/urns.h"
#include "joist/model/wire.h"

namespace joist::internal {
namespace {

// Typed code reads both kinds of iterable alike, and both kinds of row.
std::string_view Kind(const CoderSpec& coder) {
  if (coder.urn == urn::kStateBackedIterableCoder) return urn::kIterableCoder;
  if (coder.urn == urn::kSchemaCoder) return urn::kRowCoder;
  return coder.urn;
}

bool IsPrefix(const CoderSpec& coder) {
  return coder.urn == urn::kLengthPrefixCoder && coder.components.size() == 1;
}

bool IsPackOrBytes(const CoderSpec& coder) {
  return IsPrefix(coder) ? coder.components[0].urn == urn::kPackCoder
                         : coder.urn == urn::kBytesCoder;
}

bool HaveSameBytes(const CoderSpec& a, const CoderSpec& b) {
  if (IsPackOrBytes(a) && IsPackOrBytes(b)) return true;
  if (Kind(a) == urn::kRowCoder && a != b) return RowTypeOf(a) && RowTypeOf(a) == RowTypeOf(b);
  return Kind(a) == Kind(b) && std::equal(a.components.begin(), a.components.end(),
                                          b.components.begin(), b.components.end(), HaveSameBytes);
}

int PrefixCount(const CoderSpec& coder) {
  return IsPrefix(coder) ? 1 + PrefixCount(coder.components[0]) : 0;
}

bool IsText(const CoderSpec& coder) {
  return coder.urn == urn::kBytesCoder || coder.urn == urn::kStringCoder;
}

// Inside a length prefix, the last string of a value has no length of its own.
struct Contexts {
  bool from_is_outer = false;
  bool to_is_outer = false;
};

}  // namespace

class Transcoder::Node {
 public:
  Node(const CoderSpec& from, const CoderSpec& to, Contexts contexts) : contexts_(contexts) {
    if (IsPrefix(from) && HaveSameBytes(from, to)) {
      SetCopy(from);
    } else if (IsPrefix(from) && PrefixCount(from) >= PrefixCount(to)) {
      // The counts keep the last prefix on a coder whose values nothing else delimits.
      action_ = Action::kStripPrefix;
      parts_.emplace_back(from.components[0], to, Contexts{true, contexts.to_is_outer});
    } else if (IsPrefix(to)) {
      action_ = Action::kAddPrefix;
      parts_.emplace_back(from, to.components[0], Contexts{contexts.from_is_outer, true});
    } else if (IsText(from) && IsText(to)) {
      action_ = Action::kText;
    } else if (Kind(from) != Kind(to) || from.components.size() != to.components.size()) {
      throw HarnessError(Format("values of coder '{}' cannot be read as '{}'", from.urn, to.urn));
    } else if (from.urn == urn::kKvCoder) {
      action_ = Action::kPair;
      parts_.emplace_back(from.components.at(0), to.components.at(0), Contexts());
      parts_.emplace_back(from.components.at(1), to.components.at(1), contexts);
    } else if (from.urn == urn::kNullableCoder) {
      action_ = Action::kNullable;
      parts_.emplace_back(from.components.at(0), to.components.at(0), contexts);
    } else if (Kind(from) == urn::kIterableCoder) {
      action_ = Action::kIterable;
      parts_.emplace_back(from.components.at(0), to.components.at(0), Contexts());
    } else if (Kind(from) == urn::kRowCoder) {
      SetRow(from, to);
    } else {
      SetCopy(from);
    }
  }

  void Convert(ByteReader& in, ByteWriter& out) const {
    switch (action_) {
      case Action::kCopy:
        return out.PutRaw(layout_.Read(in));
      case Action::kCopyRow:
        return CopyRow(in, out);
      case Action::kConvertRow:
        return ConvertRow(in, out);
      case Action::kStripPrefix:
        return StripPrefix(in, out);
      case Action::kAddPrefix:
        return AddPrefix(in, out);
      case Action::kText:
        return ConvertText(in, out);
      case Action::kPair:
        parts_[0].Convert(in, out);
        return parts_[1].Convert(in, out);
      case Action::kNullable:
        return ConvertNullable(in, out);
      case Action::kIterable:
        return ConvertIterable(in, out);
    }
  }

 private:
  enum class Action : uint8_t {
    kCopy,
    kCopyRow,
    kConvertRow,
    kStripPrefix,
    kAddPrefix,
    kText,
    kPair,
    kNullable,
    kIterable,
  };

  void SetCopy(const CoderSpec& coder) { layout_ = ValueOrThrow(ValueLayout::For(coder)); }

  void SetRow(const CoderSpec& from, const CoderSpec& to) {
    const std::optional<RowType> source = RowTypeOf(from);
    const std::optional<RowType> target = RowTypeOf(to);
    if (!source || !target) {
      throw HarnessError(
          "a row has a field that C++ cannot read, such as a decimal or one with no type hint");
    }
    if (source == target) {
      action_ = Action::kCopyRow;
      row_ = *source;
    } else {
      action_ = Action::kConvertRow;
      row_converter_ = ValueOrThrow(RowConverter::Between(*source, *target));
    }
  }

  void ConvertRow(ByteReader& in, ByteWriter& out) const {
    const absl::Status status = row_converter_->Convert(in, out);
    if (!status.ok()) throw HarnessError(std::string(status.message()));
  }

  void CopyRow(ByteReader& in, ByteWriter& out) const {
    const char* const start = in.position();
    SkipRow(row_, in);
    out.PutRaw(in.Since(start));
  }

  void StripPrefix(ByteReader& in, ByteWriter& out) const {
    ByteReader body(in.GetBytes());
    parts_[0].Convert(body, out);
    if (!body.ok() || !body.done()) in.Fail();
  }

  void AddPrefix(ByteReader& in, ByteWriter& out) const {
    ByteWriter body;
    parts_[0].Convert(in, body);
    out.PutBytes(body.view());
  }

  void ConvertText(ByteReader& in, ByteWriter& out) const {
    const std::string_view text =
        contexts_.from_is_outer ? in.GetRaw(in.remaining()) : in.GetBytes();
    if (!contexts_.to_is_outer) out.PutVarint(text.size());
    out.PutRaw(text);
  }

  void ConvertNullable(ByteReader& in, ByteWriter& out) const {
    const uint8_t is_present = in.GetByte();
    out.PutByte(is_present);
    if (is_present != 0) parts_[0].Convert(in, out);
  }

  // Writes the counted form where it can, since a key must have one encoding.
  void ConvertIterable(ByteReader& in, ByteWriter& out) const {
    ByteWriter elements;
    uint32_t count = 0;
    const std::string_view token = ReadIterable(in, [&] {
      parts_[0].Convert(in, elements);
      ++count;
    });
    if (token.empty()) {
      out.PutBigEndian(count);
      return out.PutRaw(elements.view());
    }
    out.PutBigEndian(~uint32_t{0});
    if (count > 0) out.PutVarint(count);
    out.PutRaw(elements.view());
    out.PutVarint(~uint64_t{0});
    out.PutBytes(token);
  }

  Action action_ = Action::kCopy;
  Contexts contexts_;
  ValueLayout layout_;
  RowType row_;
  std::optional<RowConverter> row_converter_;
  std::vector<Node> parts_;
};

Transcoder::Transcoder(const CoderSpec& from, const CoderSpec& to) {
  if (!HaveSameBytes(from, to)) root_ = std::make_shared<Node>(from, to, Contexts());
}

void Transcoder::Convert(ByteReader& in, ByteWriter& out) const {
  root_->Convert(in, out);
  if (!in.ok()) throw HarnessError("a value does not match its coder");
}

std::string Transcoder::ConvertAll(std::string values) const {
  if (is_identity()) return values;
  ByteWriter out;
  for (ByteReader in(values); !in.done();) Convert(in, out);
  return out.Release();
}

absl::Status CheckReadable(const CoderSpec& foreign, const CoderSpec& native) {
  try {
    const Transcoder transcoder(foreign, native);
  } catch (const HarnessError& error) {
    return absl::InvalidArgumentError(error.what());
  }
  return absl::OkStatus();
}

}  // namespace joist::internal
