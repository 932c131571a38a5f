// When a window's contents are emitted. A trigger that finishes closes its window, and later data
// is dropped: wrap it in Repeatedly() to go on.
#pragma once

#include <cstdint>
#include <vector>

#include "joist/model/windowing.h"

namespace joist {

class Trigger;

namespace internal {
const Trigger& SpecOf(const joist::Trigger& trigger);
}  // namespace internal

class Trigger {
 public:
  // Fires when the watermark passes the end of the window, and again for any late data.
  Trigger() = default;

  // Fires as this does, until `last` fires and finishes it.
  Trigger OrFinally(const Trigger& last) const;

 protected:
  friend const internal::Trigger& internal::SpecOf(const joist::Trigger& trigger);

  Trigger(internal::Trigger::Kind kind, const std::vector<Trigger>& children = {});

  internal::Trigger spec_;
};

// Fires when the watermark passes the end of the window. Without late firings, it then finishes.
class AfterWatermark : public Trigger {
 public:
  AfterWatermark();

  // Each of these repeats.
  AfterWatermark WithEarlyFirings(const Trigger& early) const;
  AfterWatermark WithLateFirings(const Trigger& late) const;
};

// Fires once a pane has at least this many elements.
class AfterCount : public Trigger {
 public:
  explicit AfterCount(int32_t count);
};

// Fires this long after a pane's first element arrived.
class AfterProcessingTime : public Trigger {
 public:
  explicit AfterProcessingTime(Duration delay);

  // Waits on until `offset` plus a multiple of `period`.
  AfterProcessingTime AlignedTo(Duration period, Duration offset = Duration(0)) const;
};

// Fires each time that `trigger` does, and never finishes.
class Repeatedly : public Trigger {
 public:
  explicit Repeatedly(const Trigger& trigger);
};

// Fires once all have fired.
class AfterAll : public Trigger {
 public:
  explicit AfterAll(const std::vector<Trigger>& triggers);
};

// Fires once any has fired.
class AfterAny : public Trigger {
 public:
  explicit AfterAny(const std::vector<Trigger>& triggers);
};

// Fires as each does in turn, until it finishes.
class AfterEach : public Trigger {
 public:
  explicit AfterEach(const std::vector<Trigger>& triggers);
};

// Fires whenever there is new data.
class Always : public Trigger {
 public:
  Always();
};

// Leaves the window's contents until it expires.
class Never : public Trigger {
 public:
  Never();
};

}  // namespace joist
