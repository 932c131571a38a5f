// The life of a grouping's windows: values arrive, triggers fire, panes leave, windows expire.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/status.h>

#include "joist/model/bundle.h"
#include "joist/model/bytes.h"
#include "joist/model/window.h"
#include "keyed/key_group_state.h"
#include "keyed/keyed_format.h"
#include "keyed/keyed_step.h"
#include "keyed/trigger_machine.h"
#include "keyed/window_merging.h"
#include "keyed/window_record.h"

namespace joist::internal {

// Works at the one moment that the context describes. Failures are left in the key group's status.
class PaneBuilder {
 public:
  // The context and the format must outlive the builder.
  PaneBuilder(const KeyedContext& context, const KeyedFormat& format, TriggerMachine trigger);

  // Lets the window at `address` act on the time, if it is still due.
  void Wake(KeyGroupState& state, std::string_view address);

  // Works out the updates of each key.
  absl::Status Prepare(std::vector<KeyInput>& keys) const {
    return MergeWindows(context_, format_, keys);
  }

  // Requires Prepare(), and that no window of the key is due.
  void Update(const KeyInput& input);

  // The panes emitted since the last call.
  InputChunk TakePanes();

  size_t pane_bytes() const { return panes_.size(); }

  // How many values were turned away by a window whose trigger had finished.
  int64_t dropped() const { return dropped_; }

 private:
  struct Window : KeyedWindow {
    KeyGroupState* state = nullptr;
    WindowRecord record;
  };

  std::optional<WindowRecord> Load(KeyGroupState& state, std::string_view address) const;
  std::vector<Window> TakeAbsorbed(const KeyInput& input, const WindowUpdate& update) const;
  void Apply(const KeyInput& input, const WindowUpdate& update, std::vector<Window> absorbed);
  void Absorb(Window& window, std::vector<Window> parts, bool is_stored) const;
  void AddValues(Window& window, const std::vector<Arrival>& arrivals) const;
  void HoldForElement(Window& window, Timestamp time) const;

  void Advance(Window& window, bool is_at_input);
  void Fire(Window& window, bool is_last);
  void Emit(Window& window, const PaneInfo& pane);

  bool HasEnded(const Window& window) const;
  TriggerMoment MomentOf(const Window& window, bool is_at_input) const;

  const KeyedContext& context_;
  const Windowing& windowing_;
  const KeyedFormat& format_;
  TriggerMachine trigger_;
  size_t trigger_size_;

  ByteWriter panes_;
  int64_t pane_count_ = 0;
  int64_t dropped_ = 0;
};

}  // namespace joist::internal
