// A pipeline under construction, with its types erased.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <source_location>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "joist/harness/keyed_state.h"
#include "joist/model/coder_spec.h"
#include "joist/model/urns.h"
#include "joist/model/windowing.h"

namespace joist::internal {

class Graph;

struct CollectionRef {
  std::shared_ptr<Graph> graph;
  size_t id = 0;
};

struct WindowingNode {
  bool is_global() const { return urn == urn::kGlobalWindows; }

  Windowing rules;
  std::string urn = urn::kGlobalWindows;  // Empty for a user's window function.
  Duration size{0};                       // These three describe a standard one.
  Duration period{0};
  Duration offset{0};
  std::string function;       // The window function's payload.
  bool maps_windows = false;  // Whether it has SideInputWindow.
  bool is_merged = false;     // Whether a grouping has merged its windows for good.
};

struct CollectionNode {
  std::string name;
  CoderSpec coder;
  size_t windowing = 0;
  bool is_bounded = true;
};

// One step of a TestStream: a watermark, a move of the clock, or else encoded elements.
struct ScriptStep {
  std::optional<Timestamp> watermark;
  std::optional<Duration> processing_time;
  std::vector<std::pair<Timestamp, std::string>> elements;
};

struct SideInputNode {
  size_t collection = 0;
  bool is_multimap = false;
};

struct TransformNode {
  std::string name;  // Unique: the names of its composites, then its own, joined by '/'.
  std::string applied_at;
  bool is_built_in = false;
  bool is_assertion = false;  // The job fails unless a transform inside reports a success.
  std::vector<size_t> children;
  std::map<std::string, std::string> annotations;

  std::string urn;       // Empty for a plain composite.
  std::string function;  // The payload of a DoFn, a combiner or a window function.
  std::string payload;   // Of a transform that has a URN and no function.
  std::optional<CoderSpec> restriction_coder;
  std::optional<CoderSpec> accumulator_coder;
  bool requests_finalization = false;
  bool needs_stable_input = false;
  std::vector<CellSpec> cells;
  bool needs_sorted_input = false;
  std::vector<ScriptStep> script;

  // Outputs are windowed and bounded as the inputs are, unless these say otherwise.
  std::optional<size_t> output_windowing;
  bool is_unbounded = false;

  // A composite leaves these empty. Its own follow from those of its children.
  std::vector<size_t> inputs;
  std::vector<SideInputNode> side_inputs;
  std::vector<size_t> outputs;
};

// Not thread-safe.
class Graph : public std::enable_shared_from_this<Graph> {
 public:
  // Throws what is wrong.
  using Check = std::function<void()>;

  // While it lives, a new transform is the current one.
  class Scope {
   public:
    Scope(Graph& graph, const std::string& name, bool is_built_in, std::source_location location);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { graph_.open_.pop_back(); }

   private:
    Graph& graph_;
  };

  explicit Graph(bool checks_keys, bool is_volatile = false)
      : checks_keys_(checks_keys), is_volatile_(is_volatile) {}

  // Valid until the next transform is applied.
  TransformNode& current() { return transforms_[open_.back()]; }

  // These add to the current transform.
  void AddInput(const CollectionRef& input);
  void AddSideInput(const CollectionRef& input, bool is_multimap);
  CollectionRef AddOutput(CoderSpec coder);
  void AddCell(CellSpec cell);
  void SetOutputWindowing(WindowingNode windowing);

  const WindowingNode& WindowingOf(const CollectionRef& collection) const;
  bool IsBounded(const CollectionRef& collection) const;

  // Keeps the pipeline from running, because of the current transform.
  void Refuse(const std::string& reason);

  // As Refuse(), if `check` throws when the pipeline is about to run.
  void AddCheck(Check check);

  // The first refusal, with its transform's name. Checks look at the world outside the program.
  std::optional<std::string> FindError(bool run_checks) const;

  // Whether groupings verify their keys' coders, as the direct engine promises.
  bool checks_keys() const { return checks_keys_; }

  // Whether the job ends with this process, and so need not survive a loss of power.
  bool is_volatile() const { return is_volatile_; }

  const std::vector<TransformNode>& transforms() const { return transforms_; }
  const std::vector<CollectionNode>& collections() const { return collections_; }
  const std::vector<size_t>& roots() const { return roots_; }
  const std::vector<WindowingNode>& windowings() const { return windowings_; }

 private:
  std::string UniqueName(const std::string& name);
  bool Owns(const CollectionRef& input);
  size_t OutputWindowing();
  std::string Describe(size_t transform, const std::string& reason) const;

  bool checks_keys_;
  bool is_volatile_;
  std::vector<TransformNode> transforms_;
  std::vector<CollectionNode> collections_;
  std::vector<WindowingNode> windowings_{WindowingNode()};
  std::vector<size_t> roots_;
  std::vector<size_t> open_;  // The current transform, after the composites around it.
  std::unordered_set<std::string> names_;
  std::unordered_map<std::string, int> repeats_;
  std::optional<std::string> error_;
  std::vector<std::pair<size_t, Check>> checks_;
};

}  // namespace joist::internal
