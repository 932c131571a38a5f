// Random triggers, windows and elements, from a seed.
#pragma once

#include <array>
#include <cstdint>
#include <random>
#include <utility>

#include "keyed/grouping_rig.h"

namespace joist::internal::keyed_test {

class Dice {
 public:
  explicit Dice(int seed) : random_(seed) {}

  int Below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }

  Trigger RandomTrigger(int depth) {
    const auto child = [&] { return RandomTrigger(depth - 1); };
    switch (depth == 0 ? Below(6) : 4 + Below(10)) {
      case 0:
        return Nested(
            std::array{Trigger::Kind::kDefault, Trigger::Kind::kAlways, Trigger::Kind::kNever}.at(
                Below(3)));
      case 1:
        return EndOfWindow();
      case 2:
      case 4:
        return Count(1 + Below(4));
      case 3:
      case 5:
        return Delay(Below(8));
      case 6:
        return EndOfWindow(child());
      case 7: {
        Trigger early = child();
        return EndOfWindow(std::move(early), child());
      }
      case 8:
        return Nested(Trigger::Kind::kAfterAll, {child(), child()});
      case 9:
        return Nested(Trigger::Kind::kAfterAny, {child(), child()});
      case 10:
        return Nested(Trigger::Kind::kAfterEach, {child(), child(), child()});
      case 11:
        return Nested(Trigger::Kind::kOrFinally, {child(), child()});
      default:
        return Repeat(child());
    }
  }

  Windowing RandomWindowing() {
    return {.merging = static_cast<Windowing::Merging>(Below(3)),
            .trigger = RandomTrigger(Below(4)),
            .accumulation = static_cast<Windowing::Accumulation>(Below(2)),
            .output_time = static_cast<Windowing::OutputTime>(Below(3)),
            .allowed_lateness = Duration(Below(3) * 8),
            .emit_empty_on_time_pane = Below(2) == 0,
            .emit_empty_final_pane = Below(2) == 0};
  }

  // In a session, or in one or two sliding windows.
  Element RandomElement(const Windowing& windowing, int64_t near) {
    const int64_t time = near - 20 + Below(40);
    Element element = {{static_cast<char>('a' + Below(3))}, Below(1000), At(time)};
    if (windowing.merging != Windowing::Merging::kNone) {
      element.windows = {Span(time, time + 3 + Below(2) * 4)};
    } else {
      const int64_t start = time / 10 * 10;
      element.windows = {Span(start, start + 15)};
      if (time < start + 5) element.windows.push_back(Span(start - 10, start + 5));
    }
    return element;
  }

 private:
  std::mt19937 random_;
};

}  // namespace joist::internal::keyed_test
