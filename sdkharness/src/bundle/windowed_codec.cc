#include "bundle/windowed_codec.h"

#include "joist/harness/operator.h"
#include "joist/model/format.h"
#include "joist/model/urns.h"
#include "joist/model/wire.h"

namespace joist::internal {

bool IsGlobal(const CoderSpec& window) {
  if (window.urn == urn::kGlobalWindowCoder) return true;
  if (window.urn == urn::kIntervalWindowCoder) return false;
  throw HarnessError(Format(
      "C++ functions run in global and interval windows, not in those of coder '{}'", window.urn));
}

WindowedDecoder::WindowedDecoder(const ValueCoders& wire, const CoderSpec& native)
    : is_global_(IsGlobal(wire.window)), transcoder_(wire.element, native) {}

void WindowedDecoder::Decode(ByteReader& in, Batch& batch) {
  const bool is_repeated =
      !header_.empty() && std::string_view(in.position(), in.remaining()).starts_with(header_);
  if (is_repeated) {
    in.GetRaw(header_.size());
  } else {
    ReadHeader(in);
  }

  ByteReader start = in;
  if (!transcoder_.is_identity()) {
    converted_.Clear();
    transcoder_.Convert(in, converted_);
    start = ByteReader(converted_.view());
  }
  ByteReader element = start;
  for (const ElementInfo& info : infos_) {
    element = start;
    batch.SetInfo(info);
    batch.AddDecoded(element);
  }
  if (infos_.empty()) {  // In no window, so only skipped.
    batch.AddDecoded(element);
    batch.Truncate(batch.size() - 1);
  }
  if (!element.ok()) {
    throw HarnessError(
        "an element could not be decoded. If its type has a coder of its own, make Decode read "
        "exactly what Encode writes");
  }
  if (transcoder_.is_identity()) in = element;
}

void WindowedDecoder::ReadHeader(ByteReader& in) {
  constexpr size_t kMaxWindows = 1'000'000;
  const char* const start = in.position();
  ElementInfo info{.timestamp = GetTimestamp(in)};
  infos_.clear();
  ReadIterable(in, [&] {
    if (!is_global_) info.window = GetIntervalWindow(in);
    infos_.push_back(info);
    if (infos_.size() > kMaxWindows) in.Fail();
  });
  const PaneInfo pane = GetPane(in);
  if (!in.ok()) throw HarnessError("the runner sent a malformed windowed value");
  for (ElementInfo& each : infos_) each.pane = pane;
  header_ = in.Since(start);
}

WindowedEncoder::WindowedEncoder(const ValueCoders& wire, const CoderSpec& native)
    : is_global_(IsGlobal(wire.window)), transcoder_(native, wire.element) {}

void WindowedEncoder::Encode(const Batch& batch, ByteWriter& out) {
  for (BatchCursor run = batch.cursor(); run.Next();) {
    header_.Clear();
    PutHeader(run, header_);
    for (size_t i = run.begin(); i < run.end(); ++i) {
      out.PutRaw(header_.view());
      PutElement(batch, i, out);
    }
  }
}

void WindowedEncoder::PutHeader(BatchCursor& run, ByteWriter& out) const {
  uint32_t windows = 1;
  for (BatchCursor ahead = run; ahead.NextWindow();) ++windows;
  PutTimestamp(out, run.info().timestamp);
  out.PutBigEndian(windows);
  do {
    if (!is_global_) PutIntervalWindow(out, run.info().window);
  } while (run.NextWindow());
  PutPane(out, run.info().pane);
}

void WindowedEncoder::PutConverted(const Batch& batch, size_t index, ByteWriter& out) {
  native_.Clear();
  batch.Encode(index, native_);
  ByteReader in(native_.view());
  transcoder_.Convert(in, out);
}

std::string WindowedEncoder::Encode(std::string_view element, const ElementInfo& info) const {
  ByteWriter out;
  PutTimestamp(out, info.timestamp);
  out.PutBigEndian(uint32_t{1});
  if (!is_global_) PutIntervalWindow(out, info.window);
  PutPane(out, info.pane);
  out.PutRaw(transcoder_.ConvertAll(std::string(element)));
  return out.Release();
}

}  // namespace joist::internal
