// A pipeline's primitive transforms, as plain data for the passes to work on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_set.h>
#include <absl/status/status.h>

#include "joist/model/coder_spec.h"
#include "joist/model/windowing.h"
#include "joist/plan/plan.h"

namespace joist::internal {

using NodeId = size_t;        // An index into PlanGraph::nodes.
using CollectionId = size_t;  // An index into PlanGraph::collections.

// Code that only an SDK understands.
struct SdkFunction {
  std::string urn;
  std::string payload;
};

struct Strategy {
  std::string id;
  Windowing windowing;
  bool is_retracting = false;
  SdkFunction window_fn;
  std::string environment;
};

struct Collection {
  std::string id;
  std::string name;
  ValueCoders coders;   // Before any length prefix is added.
  size_t strategy = 0;  // An index into PlanGraph::strategies.
  bool is_bounded = true;
};

struct Port {
  std::string tag;  // The transform's local name for the collection.
  CollectionId collection = 0;
};

struct SidePort {
  std::string tag;
  CollectionId collection = 0;
  bool is_multimap = false;
  SdkFunction window_mapping;
};

struct NamedTimerFamily {
  std::string id;
  TimerFamily family;
};

// A transform, as the user knows it.
struct Label {
  // For instance: 'Parse' (main.cc:12)
  std::string Describe() const;

  // An error whose message is this label, then `problem`.
  absl::Status Refuse(std::string_view problem) const;

  std::string id;
  std::string name;
  std::string applied_at;
};

struct Node {
  enum class Kind : uint8_t {
    kSdk,
    kImpulse,
    kTestStream,
    kGroupByKey,
    kDeduplicate,
    kFlatten,
    kReshuffle
  };

  // Whether the node only passes its inputs on, so that the runner can route around it.
  bool is_routing() const { return kind == Kind::kFlatten || kind == Kind::kReshuffle; }

  // These two are for a node that is known to have exactly one.
  CollectionId input() const { return inputs.front().collection; }
  CollectionId output() const { return outputs.front().collection; }

  Kind kind = Kind::kSdk;
  Label label;
  std::string urn;
  std::string environment;

  // The id of the user's transform that holds the payload and annotations, if any does.
  std::optional<std::string> origin;

  std::vector<Port> inputs;
  std::vector<SidePort> side_inputs;
  std::vector<Port> outputs;

  bool is_stateful = false;
  bool needs_stable_input = false;
  bool needs_time_sorted_input = false;
  std::vector<NamedTimerFamily> timer_families;
  std::optional<CoderSpec> restriction_coder;

  std::optional<Windowing> retracting;  // For a grouping of changes: in place of its input's.

  std::optional<Duration> horizon;  // For a de-duplication.

  CoderSpec test_stream_coder;  // Of the elements in `test_stream`.
  std::vector<TestStreamEvent> test_stream;
};

// A transform that applies a CombineFn to the values of each key, and yields `output`.
struct Combiner {
  Label label;
  CoderSpec accumulator;
  CollectionId input = 0;  // Before the grouping if the transform includes it, or else after.
  CollectionId output = 0;
};

struct PlanGraph {
  const Strategy& StrategyOf(CollectionId id) const { return strategies[collections[id].strategy]; }

  // `wanted`, or a variant of it, that no transform or collection has yet.
  std::string FreshId(const std::string& wanted);

  // The label of a new step that does part of the work of `whole`.
  Label LabelStep(const Label& whole, std::string_view step);

  // Adds the output of the new step `producer`, with the windows and boundedness of `like`.
  CollectionId AddCollection(const Label& producer, CollectionId like, CoderSpec element);

  std::vector<Node> nodes;  // Once sorted, each comes after those that it reads.
  std::vector<Collection> collections;
  std::vector<Strategy> strategies;
  std::vector<Combiner> combiners;
  std::vector<std::string> temporary_directories;
  absl::flat_hash_set<std::string> used_ids;
};

// The collections that `node` reads, main and side, once for each port.
std::vector<CollectionId> AllInputs(const Node& node);

// Both ends of each collection of a sorted graph. Any change to the graph outdates it.
struct Wiring {
  explicit Wiring(const PlanGraph& graph);

  std::vector<NodeId> producer;
  std::vector<std::vector<NodeId>> readers;  // Main and side, once for each port.
};

// Puts producers before readers, and otherwise keeps the order. Refuses a cycle, and a collection
// that has no producer or several.
absl::Status SortGraph(PlanGraph& graph);

}  // namespace joist::internal
