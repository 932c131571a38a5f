#include "debug/work_text.h"

#include "debug/value_text.h"
#include "joist/harness/keyed_state.h"
#include "joist/model/format.h"
#include "joist/model/printable.h"

namespace joist::internal {
namespace {

std::string WindowLine(const IntervalWindow& window) {
  if (window == ElementInfo().window) return "";
  return Format("\n  window: [{} ms, {} ms)", window.start.millis(), window.end.millis());
}

// An element that is in several windows is shown with none: the step may have been in any.
std::string InfoLines(const Batch& batch, size_t index) {
  for (BatchCursor run = batch.cursor(); run.Next();) {
    if (index >= run.end()) continue;
    const ElementInfo info = run.info();
    const std::string window = run.NextWindow() ? "" : WindowLine(info.window);
    if (info.timestamp == Timestamp::Min()) return WindowLine(info.window);
    return Format("\n  timestamp: {} ms{}", info.timestamp.millis(), window);
  }
  return "";
}

// The coder of kv(element, kv(restriction, its state)), for the phases whose input starts so.
const CoderSpec* RestrictedCoder(const CoderSpec& input, Phase phase) {
  if (phase == Phase::kSplitAndSize) return &input;
  const bool is_sized = phase == Phase::kTruncateSized || phase == Phase::kProcessSized;
  return is_sized ? &input.components.at(0) : nullptr;
}

}  // namespace

std::string ElementLines(const Batch& batch, size_t index, Phase phase) {
  ByteWriter encoded;
  try {
    batch.Encode(index, encoded);
  } catch (...) {  // NOLINT(bugprone-empty-catch): what was written until then is shown.
  }
  ByteReader in(encoded.view());
  const CoderSpec input = batch.Spec();
  const CoderSpec* const restricted = RestrictedCoder(input, phase);
  std::string lines =
      "\n  element: " + ValueText(restricted != nullptr ? restricted->components.at(0) : input, in);
  if (restricted != nullptr && in.ok()) {
    lines += "\n  restriction: " + ValueText(restricted->components.at(1).components.at(0), in);
  }
  return lines + InfoLines(batch, index);
}

std::string TimerLines(const TimerCall& call) {
  const FiredTimer& timer = call.timer;
  std::string lines = "\n  timer: the window's expiry";
  if (timer.name != kWindowExpirationFamily) {
    const std::string tag = timer.tag.empty() ? "" : Format(" with the tag '{}'", timer.tag);
    lines = "\n  timer: " +
            PrintableLine(Format("'{}'{}, due at {} ms", timer.name, tag, timer.time.millis()));
  }
  ByteReader key(call.key);
  return lines + "\n  key: " + ValueText(call.key_coder, key) + WindowLine(call.info.window);
}

}  // namespace joist::internal
