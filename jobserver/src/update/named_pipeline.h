// A pipeline, seen by the names of its transforms, since ids change from one version to the next.
#pragma once

#include <compare>
#include <map>
#include <set>
#include <string>

#include "beam/runner_api.pb.h"
#include "joist/model/coder_spec.h"
#include "joist/model/protos.h"

namespace joist::internal {

// The pipeline must be valid, and outlive this.
class NamedPipeline {
 public:
  // A collection, as one transform reads it.
  struct Input {
    friend auto operator<=>(const Input&, const Input&) = default;

    std::string side_name;  // Empty for a main input.
    std::string producer;
    std::string producer_output;
    bool is_bounded = true;
  };

  // A transform that has no parts.
  struct Leaf {
    const pipeline_pb::PTransform* proto = nullptr;
    pipeline_pb::ParDoPayload par_do;  // Empty unless it is a ParDo.
    std::multiset<Input> inputs;
    pipeline_pb::FunctionSpec window_fn;  // Of its main input.
  };

  explicit NamedPipeline(const pipeline_pb::Pipeline& pipeline);

  const std::map<std::string, Leaf>& leaves() const { return leaves_; }
  const Leaf* Find(const std::string& name) const;  // Null if there is none.

  // The id itself for a transform that the planner made.
  std::string NameOf(const std::string& transform_id) const;

  // Its components are the cell's coders.
  CoderSpec DescribeCell(const pipeline_pb::StateSpec& cell) const;

 private:
  void AddInputs(const std::map<std::string, Input>& outputs, Leaf& leaf) const;

  const pipeline_pb::Components& components_;
  std::map<std::string, Leaf> leaves_;
};

}  // namespace joist::internal
