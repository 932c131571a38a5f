// What an engine runs: stages, and the edges between them. Plain data, immutable once made.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "joist/model/bundle.h"
#include "joist/model/coder_spec.h"
#include "joist/model/time.h"
#include "joist/model/windowing.h"

namespace joist::internal {

using StageId = size_t;  // An index into Plan::stages.

// One input of one stage. Any number of outputs may feed it, or none.
struct Destination {
  friend bool operator==(const Destination&, const Destination&) = default;

  StageId stage = 0;
  std::optional<size_t> side_input;  // An index into its side inputs. Empty for the main input.
};

// The coders of an output equal those of each of its destinations, so bytes move unchanged.
struct StageOutput {
  std::string collection;  // Its name in the user's pipeline.
  ValueCoders coders;
  std::vector<Destination> destinations;
};

// How a main input's window finds its side input's window.
struct WindowMapping {
  enum class Kind : uint8_t { kGlobal, kBySdk };

  Kind kind = Kind::kGlobal;

  // For kBySdk: maps kv(bytes nonce, main window) to kv(bytes nonce, side window). Both travel as
  // windowed values in the global window.
  std::optional<SdkProgram> program;
};

struct SideInput {
  std::string transform_id;
  std::string name;  // The transform's local name for it.
  bool is_multimap = false;
  ValueCoders coders;
  Windowing windowing;
  bool is_bounded = true;
  CoderSpec main_window;  // Of the reading transform's main input, which is the stage's.
  WindowMapping mapping;
};

// The timer family at the same index of the program's timer endpoints.
struct TimerFamily {
  bool is_event_time = true;
  bool is_window_expiration = false;  // The runner sets these timers itself.
};

struct TestStreamEvent {
  enum class Kind : uint8_t { kElements, kWatermark, kProcessingTime };

  Kind kind = Kind::kElements;
  size_t output = 0;
  std::string values;  // Whole windowed values, in that output's coders.
  Timestamp watermark;
  Duration advance{0};
};

// What the runner does with a stage's input, then the user code that it feeds.
struct Stage {
  enum class Kind : uint8_t {
    kImpulse,      // Has no input, and yields one empty byte string.
    kTestStream,   // Has no input and no program. Each output has its own watermark.
    kElementWise,  // Yields its input in any order.
    kSplittable,   // As kElementWise, to the process step of a splittable DoFn.
    kGrouping,     // Takes kv(K, V) and yields kv(K, iterable(V)).
    kStateful,     // Yields its kv input, and timers, to a DoFn that has state per key.
  };

  bool is_keyed() const { return kind == Kind::kGrouping || kind == Kind::kStateful; }

  StageId id = 0;
  Kind kind = Kind::kElementWise;
  std::string name;                          // Unique, and made of the user's transform names.
  std::vector<std::string> transform_names;  // The user's names of all that runs here, in order.

  ValueCoders input;
  Windowing windowing;  // Of the input.
  bool is_bounded = true;

  // Output i receives the program's sink i. With no program, every output receives what the
  // stage yields.
  std::optional<SdkProgram> program;
  std::vector<StageOutput> outputs;
  std::vector<SideInput> side_inputs;

  // For kGrouping: whether the program reads its groups with the state-backed iterable coder.
  bool has_state_backed_groups = false;

  // For Merging::kBySdk: maps kv(bytes nonce, iterable(window)) to kv(bytes nonce,
  // kv(iterable(unmerged), iterable(kv(merged, iterable(consumed))))), in the global window.
  std::optional<SdkProgram> merge_windows;

  std::vector<TimerFamily> timer_families;
  bool needs_time_sorted_input = false;

  // The value coders of a stateful DoFn's multimaps, by name.
  std::map<std::string, CoderSpec> multimap_values;

  // Whether a retry must see the same input even after a crash.
  bool needs_stable_input = false;

  // For kSplittable: takes the place of `program` while the job drains. It has the same source and
  // sinks, and truncates each restriction before it processes it.
  std::optional<SdkProgram> drain_program;

  // For kStateful with no DoFn: yields only the first value of each key, and remembers the key
  // until the watermark is this far past that value.
  std::optional<Duration> deduplicates_for;

  std::vector<TestStreamEvent> test_stream;

  // The map-shuffle-combine-reduce round whose shuffle feeds this stage, counted from 1; or 0.
  int round = 0;
};

struct Plan {
  std::vector<Stage> stages;                        // Each comes after all that feed it.
  std::map<std::string, std::string> environments;  // Serialized Environment protos, by id.
  int key_groups = 128;

  // Local directories that the job's sinks create. They must not outlive the job.
  std::vector<std::string> temporary_directories;
};

}  // namespace joist::internal
