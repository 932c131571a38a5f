// A pipeline as its author wrote it, with what the plan has made of each transform.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "beam/runner_api.pb.h"
#include "joist/model/protos.h"
#include "joist/plan/plan.h"

namespace joist::internal {

struct UserTransform {
  std::string name;
  std::optional<size_t> parent;  // An index, of an earlier transform.
  std::string applied_at;
  std::vector<std::string> inputs;  // These two are ids of collections.
  std::vector<std::string> outputs;

  // The names under which it runs, such as a combiner's three, and the stages that they are in.
  std::vector<std::string> steps;
  std::vector<size_t> stage_numbers;
};

// Each composite comes before its parts. Parts that the plan does not run are left out.
std::vector<UserTransform> ListUserTransforms(const pipeline_pb::Pipeline& pipeline,
                                              const Plan& plan);

}  // namespace joist::internal
