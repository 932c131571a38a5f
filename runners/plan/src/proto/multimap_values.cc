#include "proto/multimap_values.h"

#include <utility>

#include "beam/fn_api.pb.h"
#include "joist/model/proto_conversion.h"
#include "joist/model/protos.h"
#include "joist/model/urns.h"

namespace joist::internal {

std::map<std::string, CoderSpec> MultimapValuesOf(const Stage& stage) {
  if (stage.kind != Stage::Kind::kStateful || !stage.program) return {};
  fn_pb::ProcessBundleDescriptor descriptor;
  descriptor.ParseFromString(stage.program->descriptor);

  std::map<std::string, CoderSpec> coders;
  for (const auto& [id, transform] : descriptor.transforms()) {
    if (transform.spec().urn() != urn::kParDo) continue;
    pipeline_pb::ParDoPayload par_do;
    par_do.ParseFromString(transform.spec().payload());
    for (const auto& [name, cell] : par_do.state_specs()) {
      if (!cell.has_map_spec() && !cell.has_multimap_spec()) continue;
      const std::string& coder_id = cell.has_map_spec() ? cell.map_spec().value_coder_id()
                                                        : cell.multimap_spec().value_coder_id();
      absl::StatusOr<CoderSpec> coder = CoderFromProto(descriptor.coders(), coder_id);
      if (coder.ok()) coders[name] = *std::move(coder);
    }
  }
  return coders;
}

}  // namespace joist::internal
