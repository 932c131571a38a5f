// The life of a retracting grouping's windows: changes net out, sessions merge and come apart, and
// each pane first takes back those that it replaces.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <absl/status/status.h>

#include "joist/model/bundle.h"
#include "joist/model/bytes.h"
#include "joist/model/window.h"
#include "keyed/key_group_state.h"
#include "keyed/keyed_format.h"
#include "keyed/keyed_step.h"
#include "keyed/net_values.h"
#include "keyed/trigger_machine.h"
#include "keyed/window_merging.h"
#include "keyed/window_record.h"

namespace joist::internal {

// Is used as a PaneBuilder is. In its WindowRecords, `values` are the whole encoded retractions of
// the panes that still stand, and `element_hold` is the earliest expiry of those panes' windows.
//
// So the output watermark is never more than the allowed lateness past a pane or a retraction that
// is still to come, and a later grouping that allows as much drops neither.
class RetractingBuilder {
 public:
  // The context and the format must outlive the builder.
  RetractingBuilder(const KeyedContext& context, const KeyedFormat& format, TriggerMachine trigger);

  // Lets the owner of an index entry act on the time, if it is still due.
  void Wake(KeyGroupState& state, std::string_view owner);

  // Refuses input that is not changes in windows that can come apart.
  absl::Status Prepare(const std::vector<KeyInput>& keys) const;

  // Requires Prepare(), and that no window of the key is due.
  void Update(const KeyInput& input);

  // The panes and retractions emitted since the last call, in order.
  InputChunk TakePanes();

  size_t pane_bytes() const { return panes_.size(); }

  // A trigger that finishes starts again, since a closed window could not take a retraction.
  static int64_t dropped() { return 0; }

 private:
  struct Window : KeyedWindow {
    KeyGroupState* state = nullptr;
    WindowRecord record;
  };

  // A window, before merging, that has gained or lost `count` values.
  struct Change {
    KeyedWindow window;
    int64_t count = 0;
  };

  std::vector<Change> NetOut(const KeyInput& input) const;
  void UpdateSessions(const KeyInput& input, const std::vector<Change>& changes);
  std::vector<Window> TakeSessions(const KeyInput& input, const std::vector<Change>& changes) const;
  std::vector<IntervalWindow> RedrawSessions(const KeyInput& input, const std::vector<Window>& old,
                                             const std::vector<Change>& changes) const;
  Window Succeed(Window session, const std::vector<Window*>& parts) const;

  void Receive(Window& window, int64_t count);
  void Advance(Window& window, bool is_at_input);
  void Fire(Window& window, bool is_last);
  void Retract(Window& window);
  void Emit(Window& window, const PaneInfo& pane);

  Window Fresh(KeyGroupState& state, KeyedWindow scope) const;
  std::optional<Window> Load(KeyGroupState& state, const KeyedWindow& scope) const;
  KeyedWindow ScopeOf(std::string_view key, std::string_view window) const;
  NetValues ValuesOf(KeyGroupState& state, std::string_view key) const;
  TriggerMoment MomentOf(const Window& window, bool is_at_input) const;

  const KeyedContext& context_;
  const KeyedFormat& format_;
  TriggerMachine trigger_;
  size_t trigger_size_;
  bool merges_;

  ByteWriter panes_;
  int64_t pane_count_ = 0;
};

}  // namespace joist::internal
