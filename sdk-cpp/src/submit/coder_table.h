#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "beam/runner_api.pb.h"
#include "joist/model/coder_spec.h"
#include "joist/model/format.h"
#include "joist/model/protos.h"

namespace joist::internal {

// Adds each distinct coder to `components` once, under an id that starts with `prefix`. Another
// SDK takes over only those ids of an expansion that start with the prefix it asked for.
class CoderTable {
 public:
  CoderTable(pipeline_pb::Components& components, std::string prefix)
      : components_(components), prefix_(std::move(prefix)) {}

  // Returns its id.
  std::string Add(const CoderSpec& coder) {
    const auto known = std::ranges::find(added_, coder);
    if (known != added_.end()) return Id(known - added_.begin());
    pipeline_pb::Coder proto;
    proto.mutable_spec()->set_urn(coder.urn);
    proto.mutable_spec()->set_payload(coder.payload);
    for (const CoderSpec& part : coder.components) proto.add_component_coder_ids(Add(part));
    std::string id = Id(added_.size());
    (*components_.mutable_coders())[id] = std::move(proto);
    added_.push_back(coder);
    return id;
  }

 private:
  std::string Id(size_t index) const { return Format("{}coder{}", prefix_, index); }

  pipeline_pb::Components& components_;
  const std::string prefix_;
  std::vector<CoderSpec> added_;
};

}  // namespace joist::internal
