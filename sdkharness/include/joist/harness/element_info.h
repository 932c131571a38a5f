#pragma once

#include "joist/model/time.h"
#include "joist/model/window.h"

namespace joist {

// What travels with an element. A function gets it by declaring a `const ElementInfo&` parameter.
struct ElementInfo {
  friend bool operator==(const ElementInfo&, const ElementInfo&) = default;

  Timestamp timestamp = Timestamp::Min();
  // The default is the global window.
  IntervalWindow window{Timestamp::Min(), Timestamp::EndOfGlobalWindow() + Duration(1)};
  PaneInfo pane;
};

}  // namespace joist
