// What Beam's own examples leave out: every form of pane, and bad coders and input.

#include "joist/model/layout.h"

#include "joist/model/standard_coders.h"
#include "joist/model/urns.h"
#include "support.h"

namespace joist::internal {
namespace {

using enum PaneInfo::Timing;

CoderSpec Global() { return Coder(urn::kGlobalWindowCoder); }
CoderSpec Varint() { return Coder(urn::kVarintCoder); }
CoderSpec Iterable(const CoderSpec& element) { return Coder(urn::kIterableCoder, {element}); }

// Whether the bytes are exactly one value.
bool Accepts(const CoderSpec& coder, std::string_view hex) {
  const std::string bytes = Hex(hex);
  ByteReader in(bytes);
  Unwrap(ValueLayout::For(coder)).Read(in);
  return in.ok() && in.done();
}

TEST_CASE("a pane has only the indexes that cannot be inferred") {
  const std::vector<std::pair<PaneInfo, std::string>> cases = {
      {{}, "0f"},
      {{true, true, kOnTime, 0, 0}, "07"},
      {{true, false, kEarly, 0, -1}, "11 00"},
      {{false, false, kEarly, 300, -1}, "10 ac02"},
      {{false, true, kLate, 2, 2}, "1a 02"},
      {{false, false, kOnTime, 3, 0}, "24 03 00"},
  };
  for (const auto& [pane, hex] : cases) {
    INFO(hex);
    const std::string bytes = Hex(hex);
    ByteReader in(bytes);
    ByteWriter out;

    PutPane(out, pane);

    CHECK(out.view() == bytes);
    CHECK(Show({GetPane(in)}) == Show({pane}));
    CHECK((in.ok() && in.done()));
  }
}

TEST_CASE("element metadata after a pane is skipped") {
  const std::string bytes = Hex("8000000000000001 00000001 9a 02 03aabbcc 2a");
  ByteReader in(bytes);
  WindowedValueView view;

  Unwrap(WindowedValueLayout::For({Varint(), Global()})).Read(in, view);

  CHECK(view.pane == PaneInfo{false, true, kLate, 2, 2});
  CHECK(view.element == Hex("2a"));
  CHECK(view.bytes == bytes);
}

TEST_CASE("malformed values fail the reader") {
  const CoderSpec windowed = Coder(urn::kWindowedValueCoder, {Varint(), Global()});
  CHECK(Accepts(windowed, "8000000000000001 00000001 2f 00 00 2a"));
  CHECK_FALSE(Accepts(windowed, "8000000000000001 00000001 3f 00 00 2a"));
  CHECK_FALSE(Accepts(Varint(), "ffffffffffffffffffff01"));
  CHECK_FALSE(Accepts(Coder(urn::kBoolCoder), "02"));
  CHECK_FALSE(Accepts(Coder(urn::kNullableCoder, {Varint()}), "02"));
  CHECK_FALSE(Accepts(Coder(urn::kBytesCoder), "ffffffffffffffffff01 61"));
  CHECK_FALSE(Accepts(Iterable(Varint()), "fffffffe 00"));
  CHECK_FALSE(Accepts(Iterable(Varint()), "ffffffff feffffffffffffffff01 00"));
}

TEST_CASE("a layout resumes after nested iterables and absent values") {
  const CoderSpec maybe_pair =
      Coder(urn::kNullableCoder, {Coder(urn::kKvCoder, {Iterable(Varint()), Varint()})});
  const CoderSpec coder = Coder(urn::kKvCoder, {Iterable(maybe_pair), Coder(urn::kDoubleCoder)});

  CHECK(Accepts(coder,
                "00000003  00  01 00000002 05 06 07  01 ffffffff 01 08 00 09"
                "3ff0000000000000"));
}

TEST_CASE("a huge count costs no more than the input is long") {
  CHECK(Accepts(Iterable(Global()), "ffffffff ffffffffffffffff7f 00"));
  CHECK_FALSE(Accepts(Iterable(Varint()), "ffffffff ffffffffffffffff7f 00"));

  const std::string bytes = Hex("8000000000000001 7fffffff 0f 2a");
  ByteReader in(bytes);
  WindowedValueView view;
  Unwrap(WindowedValueLayout::For({Varint(), Global()})).Read(in, view);
  CHECK_FALSE(in.ok());
  CHECK(view.windows.size() < 10'000);
}

TEST_CASE("a reused view holds only the windows of the last value") {
  const std::string opaque_a = Hex("8000000000000009 01 61");
  const std::string opaque_b = Hex("8000000000000013 02 6262");
  const std::string time = Hex("8000000000000001");
  const std::string tail = Hex("0f 2a");
  const std::string bytes = time + Hex("ffffffff 02") + opaque_a + opaque_b + Hex("00") + tail +
                            time + Hex("00000001") + opaque_b + tail +  //
                            time + Hex("00000001") + opaque_a + tail +  //
                            time + Hex("00000000") + tail;
  const CoderSpec window =
      Coder(urn::kCustomWindowCoder, {Coder(urn::kLengthPrefixCoder, {Coder("my:window")})});
  const auto layout = Unwrap(WindowedValueLayout::For({Varint(), window}));

  std::vector<std::vector<int64_t>> max_timestamps;
  ByteReader in(bytes);
  for (WindowedValueView view; !in.done();) {
    layout.Read(in, view);
    max_timestamps.emplace_back();
    for (const WindowView& each : view.windows) {
      max_timestamps.back().push_back(each.max_timestamp.millis());
    }
  }

  CHECK(in.ok());
  CHECK(max_timestamps == std::vector<std::vector<int64_t>>{{9, 19}, {19}, {9}, {}});
}

TEST_CASE("a timer that may not output keeps its SDK's mark, and holds no window") {
  const std::string hold = GENERATE("8020c49ba5e353f7", "8020c49ba5e353f8");  // Go's, Java's.
  // Key, tag, one window, not cleared; the fire time; the hold time; the pane.
  const std::string bytes = Hex("07 00 00000001 00 800000000000000d " + hold + " 0f");
  ByteReader in(bytes);
  TimerView timer;
  ByteWriter out;

  Unwrap(TimerLayout::For(Varint(), Global())).Read(in, timer);
  PutTimer(out, timer);

  CHECK(timer.hold_time > Timestamp::EndOfGlobalWindow());
  CHECK(out.view() == bytes);
}

TEST_CASE("a coder that cannot be skipped is refused with the reason") {
  CHECK_THAT(ErrorOf(ValueLayout::For(Iterable(Coder("my:coder")))),
             HasText("'my:coder' is not a standard one"));
  CHECK_THAT(ErrorOf(ValueLayout::For(Coder(urn::kRowCoder))), HasText("needs a length prefix"));
  CHECK_THAT(ErrorOf(WindowedValueLayout::For({Coder(urn::kKvCoder, {Varint()}), Global()})),
             HasText("has 1 components, but takes 2"));
  CHECK_THAT(ErrorOf(TimerLayout::For(Varint(), Varint())), HasText("custom windows"));
  CHECK_THAT(ErrorOf(WindowLayout::For(Coder(urn::kCustomWindowCoder))), HasText("0 components"));

  CoderSpec deep = Varint();
  for (int depth = 1; depth < kMaxCoderDepth; ++depth) deep = Iterable(deep);
  CHECK(ValueLayout::For(deep).ok());
  CHECK_THAT(ErrorOf(ValueLayout::For(Iterable(deep))), HasText("nested more than"));
}

}  // namespace
}  // namespace joist::internal
