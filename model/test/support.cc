#include "support.h"

#include <absl/strings/escaping.h>

#include "joist/model/format.h"

namespace joist::internal {
namespace {

struct Shower {
  std::string operator()(Value::Null) const { return "null"; }
  std::string operator()(bool flag) const { return Format("{}", flag); }
  std::string operator()(int64_t number) const { return Format("{}", number); }
  std::string operator()(double number) const { return Format("double({})", number); }
  std::string operator()(const std::string& text) const {
    return Format("\"{}\"", absl::CEscape(text));
  }
  std::string operator()(Timestamp time) const { return Format("time({})", time.millis()); }
  std::string operator()(const IntervalWindow& window) const {
    return Format("window({}, {})", window.start.millis(), window.end.millis());
  }
  std::string operator()(const PaneInfo& pane) const {
    return Format("pane({}, {}, {}, {}, {})", pane.is_first, pane.is_last,
                  static_cast<int>(pane.timing), pane.index, pane.non_speculative_index);
  }
  std::string operator()(const Value::List& items) const {
    std::string text = "[ ";
    for (const Value& item : items) text += Show(item) + " ";
    return text + "]";
  }
};

}  // namespace

std::string Hex(std::string_view digits) {
  std::string packed(digits);
  std::erase(packed, ' ');
  return absl::HexStringToBytes(packed);
}

std::string Show(const Value& value) { return std::visit(Shower(), value.data); }

}  // namespace joist::internal
