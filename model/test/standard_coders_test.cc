// Checks the codec and the layouts against Beam's own examples.

#include <algorithm>

#include "coder_vectors.h"
#include "installed_beam.h"
#include "joist/model/layout.h"
#include "joist/model/urns.h"
#include "support.h"

namespace joist::internal {
namespace {

const std::vector<CoderVector>& AllVectors() {
  static const std::vector<CoderVector> vectors = ParseCoderVectors(InstalledCoderVectors());
  return vectors;
}

// Those in the nested context for which `wanted` holds. There must be some.
template <typename Predicate>
std::vector<CoderVector> NestedVectors(Predicate wanted) {
  std::vector<CoderVector> vectors = AllVectors();
  std::erase_if(vectors, [&](const CoderVector& vector) {
    return vector.context != CoderContext::kNested || !wanted(vector.coder.urn);
  });
  REQUIRE_FALSE(vectors.empty());
  return vectors;
}

std::vector<CoderVector> NestedVectorsOf(const std::set<std::string>& urns) {
  return NestedVectors([&](const std::string& urn) { return urns.contains(urn); });
}

IterableRestReader StateOf(const CoderVector& vector) {
  return [&](std::string_view token) { return vector.state.at(std::string(token)); };
}

const Value::List& Items(const Value& value) { return std::get<Value::List>(value.data); }

Value DecodeNested(const CoderSpec& coder, std::string_view bytes) {
  return Unwrap(Unwrap(ValueCodec::For(coder)).Decode(bytes, CoderContext::kNested));
}

Value DecodeWindows(const CoderSpec& coder, const std::vector<WindowView>& views) {
  Value::List windows;
  for (const WindowView& view : views) windows.push_back(DecodeNested(coder, view.bytes));
  return {windows};
}

// Each prefix gets memory of its own, so that a sanitizer sees a read past its end.
template <typename Read>
void CheckEveryPrefixFails(const std::string& bytes, Read read) {
  for (auto end = bytes.begin(); end != bytes.end(); ++end) {
    const std::vector<char> prefix(bytes.begin(), end);
    CAPTURE(prefix.size());
    ByteReader in({prefix.data(), prefix.size()});
    read(in);
    CHECK_FALSE(in.ok());
  }
}

TEST_CASE("the codec decodes and encodes every standard vector") {
  const std::vector<CoderVector>& vectors = AllVectors();
  REQUIRE(vectors.size() > 150);
  for (const CoderVector& vector : vectors) {
    CAPTURE(vector.name);
    const ValueCodec codec = Unwrap(ValueCodec::For(vector.coder));

    const Value decoded = Unwrap(codec.Decode(vector.bytes, vector.context, StateOf(vector)));
    const std::string encoded = Unwrap(codec.Encode(vector.value, vector.context));

    CHECK(Show(decoded) == Show(vector.value));
    if (vector.deterministic) {
      CHECK(encoded == vector.bytes);
    } else {
      CHECK(Show(Unwrap(codec.Decode(encoded, vector.context))) == Show(vector.value));
    }
  }
}

TEST_CASE("a length prefix holds the outer encoding") {
  for (const CoderVector& vector : AllVectors()) {
    if (vector.context != CoderContext::kOuter || !vector.deterministic) continue;
    CAPTURE(vector.name);
    const CoderSpec coder = Coder(urn::kLengthPrefixCoder, {vector.coder});
    ByteWriter expected;
    expected.PutBytes(vector.bytes);
    ByteReader in(expected.view());

    CHECK(Unwrap(Unwrap(ValueCodec::For(coder)).Encode(vector.value, CoderContext::kNested)) ==
          expected.view());
    CHECK(Show(DecodeNested(coder, expected.view())) == Show(vector.value));
    CHECK(Unwrap(ValueLayout::For(coder)).Read(in) == expected.view());
  }
}

TEST_CASE("the codec refuses a standard vector that is cut short or has bytes left over") {
  for (const CoderVector& vector : NestedVectors([](const std::string&) { return true; })) {
    CAPTURE(vector.name);
    const ValueCodec codec = Unwrap(ValueCodec::For(vector.coder));

    CheckEveryPrefixFails(vector.bytes, [&](ByteReader& in) {
      CHECK_THAT(ErrorOf(codec.DecodeNext(in, StateOf(vector))), HasText("cut short"));
    });
    CHECK_THAT(ErrorOf(codec.Decode(vector.bytes + "x", vector.context, StateOf(vector))),
               HasText("left over"));
  }
}

TEST_CASE("a value layout finds the end of every standard vector but rows") {
  const auto is_not_row = [](const std::string& urn) { return urn != urn::kRowCoder; };
  for (const CoderVector& vector : NestedVectors(is_not_row)) {
    CAPTURE(vector.name);
    const ValueLayout layout = Unwrap(ValueLayout::For(vector.coder));
    const std::string stream = vector.bytes + vector.bytes + "rest";
    ByteReader in(stream);

    CHECK(layout.Read(in) == vector.bytes);
    CHECK(layout.Read(in) == vector.bytes);
    CHECK(in.remaining() == 4);
    CheckEveryPrefixFails(vector.bytes, [&](ByteReader& prefix) { layout.Read(prefix); });
  }
}

Timestamp MaxTimestampOf(const Value& window) {
  if (const auto* interval = std::get_if<IntervalWindow>(&window.data)) {
    return Timestamp::FromMillis(interval->end.millis() - 1);
  }
  if (Items(window).empty()) return Timestamp::FromMillis(9'223'371'950'454'775);
  return std::get<Timestamp>(Items(window).front().data);
}

TEST_CASE("a window layout reads the standard windows") {
  for (const CoderVector& vector : NestedVectorsOf(
           {urn::kGlobalWindowCoder, urn::kIntervalWindowCoder, urn::kCustomWindowCoder})) {
    CAPTURE(vector.name);
    const WindowLayout layout = Unwrap(WindowLayout::For(vector.coder));
    const std::string stream = vector.bytes + "rest";
    ByteReader in(stream);

    const WindowView window = layout.Read(in);

    CHECK(window.bytes == vector.bytes);
    CHECK(window.max_timestamp.millis() == MaxTimestampOf(vector.value).millis());
    CHECK(layout.is_global() == (vector.coder.urn == urn::kGlobalWindowCoder));
    CHECK(layout.is_interval() == (vector.coder.urn == urn::kIntervalWindowCoder));
    CheckEveryPrefixFails(vector.bytes, [&](ByteReader& prefix) { layout.Read(prefix); });
  }
}

TEST_CASE("a windowed value layout reads the standard windowed values") {
  WindowedValueView view;  // Reused, as it is by the runner.
  for (const CoderVector& vector : NestedVectorsOf({urn::kWindowedValueCoder})) {
    CAPTURE(vector.name);
    const ValueCoders coders{vector.coder.components[0], vector.coder.components[1]};
    const auto layout = Unwrap(WindowedValueLayout::For(coders));
    const std::string stream = vector.bytes + "rest";
    ByteReader in(stream);

    layout.Read(in, view);

    CHECK(view.bytes == vector.bytes);
    CHECK(Show(ListOf({Value{view.timestamp}, DecodeWindows(coders.window, view.windows),
                       Value{view.pane}, DecodeNested(coders.element, view.element)})) ==
          Show(vector.value));
    if (view.windows.size() == 1) {
      ByteWriter out;
      PutWindowedHeader(out, view.timestamp, view.windows.front().bytes, view.pane);
      out.PutRaw(view.element);
      CHECK(out.view() == vector.bytes);
    }
    CheckEveryPrefixFails(vector.bytes, [&](ByteReader& prefix) { layout.Read(prefix, view); });
  }
}

TEST_CASE("a windowed value layout parts the standard keys from their values") {
  WindowedValueView view;
  for (const CoderVector& vector : NestedVectorsOf({urn::kKvCoder})) {
    CAPTURE(vector.name);
    const auto layout =
        Unwrap(WindowedValueLayout::For({vector.coder, Coder(urn::kGlobalWindowCoder)}));
    const std::string stream = Hex("8000000000000000 00000001 0f") + vector.bytes + "rest";
    ByteReader in(stream);

    layout.Read(in, view);

    CHECK(layout.is_key_value());
    CHECK(view.element == vector.bytes);
    CHECK(Show(ListOf({DecodeNested(vector.coder.components[0], view.key),
                       DecodeNested(vector.coder.components[1], view.value)})) ==
          Show(vector.value));
  }
}

TEST_CASE("a timer layout reads and writes the standard timers") {
  TimerView view;
  for (const CoderVector& vector : NestedVectorsOf({urn::kTimerCoder})) {
    CAPTURE(vector.name);
    const CoderSpec& key = vector.coder.components[0];
    const CoderSpec& window = vector.coder.components[1];
    const TimerLayout layout = Unwrap(TimerLayout::For(key, window));
    ByteReader in(vector.bytes);
    ByteWriter out;

    layout.Read(in, view);
    PutTimer(out, view);

    const Value firing = ListOf({Value{view.fire_time}, Value{view.hold_time}, Value{view.pane}});
    CHECK(Show(ListOf({DecodeNested(key, view.key), Text(std::string(view.tag)),
                       DecodeWindows(window, view.windows), view.clear ? Value() : firing})) ==
          Show(vector.value));
    CHECK((in.ok() && in.done()));
    CHECK(out.view() == vector.bytes);
    CheckEveryPrefixFails(vector.bytes, [&](ByteReader& prefix) { layout.Read(prefix, view); });
  }
}

TEST_CASE("a section of vectors that is not understood is an error") {
  const std::string bools = "coder: {urn: 'beam:coder:bool:v1'}\n";
  CHECK(ParseCoderVectors(bools + "examples: {a: true}").size() == 2);

  CHECK_THROWS_WITH(ParseCoderVectors("coder: {urn: novel}\nexamples: {a: 1}"),
                    HasText("coder novel"));
  CHECK_THROWS_WITH(ParseCoderVectors(bools + "examples: {a: true}\nnovel: 1"),
                    HasText("key novel"));
  CHECK_THROWS_WITH(ParseCoderVectors(bools), HasText("without examples"));
}

}  // namespace
}  // namespace joist::internal
