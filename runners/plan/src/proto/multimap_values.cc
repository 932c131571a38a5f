#include "proto/multimap_values.h"

#include <string_view>
#include <utility>

#include "beam/fn_api.pb.h"
#include "joist/model/proto_conversion.h"
#include "joist/model/protos.h"
#include "joist/model/urns.h"

namespace joist::internal {
namespace {

// Java's default coder of integers writes varints, but travels as a serialized object. This is how
// that begins, up to the first bytes that its compression may replace.
bool IsJavaVarIntCoder(const CoderSpec& coder) {
  using std::string_view_literals::operator""sv;
  constexpr auto kStart = "\xac\xed\0\5sr\0&org.apache.beam.sdk.coders.VarIntC"sv;
  return coder.urn == "beam:coders:javasdk:0.1" && coder.payload.find(kStart) != std::string::npos;
}

}  // namespace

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
      if (!coder.ok()) continue;
      if (IsJavaVarIntCoder(*coder)) *coder = CoderSpec{.urn = urn::kVarintCoder};
      coders[name] = *std::move(coder);
    }
  }
  return coders;
}

}  // namespace joist::internal
