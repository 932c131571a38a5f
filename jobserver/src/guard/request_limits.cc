#include "guard/request_limits.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include "joist/model/format.h"
#include "joist/model/printable.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

// The planner gives each collection a copy of its coder, in which shared components are repeated.
// These copies may be this many times as large as a pipeline.
constexpr double kCoderGrowth = 8;
constexpr double kBytesPerCoder = 128;

absl::Status TooDeep(std::string_view what, const ServerLimits& limits) {
  return absl::InvalidArgumentError(
      Format("{} is nested more than {} deep, which is the server's limit (--max-nesting).", what,
             limits.nesting));
}

// Measures each coder once. Missing coders and cycles are left for the planner to report.
class CoderSizes {
 public:
  struct Size {
    size_t depth = 0;
    double bytes = 0;  // Grows exponentially with the depth.
  };

  CoderSizes(const pipeline_pb::Components& components, size_t max_depth)
      : coders_(components.coders()), max_depth_(max_depth) {}

  // Stops as soon as the depth is known to be too great.
  Size Of(const std::string& id, size_t enclosing = 0) {
    const auto coder = coders_.find(id);
    if (coder == coders_.end()) return {};
    if (enclosing == max_depth_) return {.depth = 1};
    if (const auto [known, is_new] = sizes_.try_emplace(id); !is_new) return known->second;

    Size size{.depth = 1, .bytes = kBytesPerCoder + coder->second.spec().payload().size()};
    for (const std::string& component_id : coder->second.component_coder_ids()) {
      const Size component = Of(component_id, enclosing + 1);
      size = {std::max(size.depth, component.depth + 1), size.bytes + component.bytes};
      if (enclosing + size.depth > max_depth_) break;
    }
    return sizes_[id] = size;
  }

 private:
  const google::protobuf::Map<std::string, pipeline_pb::Coder>& coders_;
  const size_t max_depth_;
  absl::flat_hash_map<std::string, Size> sizes_;
};

absl::Status CheckCoders(const pipeline_pb::Components& components, const ServerLimits& limits) {
  CoderSizes sizes(components, limits.nesting);
  for (const auto& [id, coder] : components.coders()) {
    if (sizes.Of(id).depth > limits.nesting) return TooDeep(Format("The coder '{}'", id), limits);
  }
  double bytes = 0;
  for (const auto& [id, collection] : components.pcollections()) {
    bytes += sizes.Of(collection.coder_id()).bytes;
  }
  if (bytes <= kCoderGrowth * static_cast<double>(limits.pipeline_bytes)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      Format("Written out in full, the pipeline's coders are more than {} times the server's limit "
             "of {} (--max-pipeline-size).",
             kCoderGrowth, SizeOf(limits.pipeline_bytes)));
}

// The parser has bounded this recursion.
size_t TriggerDepth(const google::protobuf::Message& message) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  size_t depth = 0;
  for (const google::protobuf::FieldDescriptor* const field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) {
      depth = std::max(depth, TriggerDepth(reflection.GetMessage(message, field)));
      continue;
    }
    for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
      depth = std::max(depth, TriggerDepth(reflection.GetRepeatedMessage(message, field, i)));
    }
  }
  return depth + (message.GetDescriptor() == pipeline_pb::Trigger::descriptor() ? 1 : 0);
}

absl::Status CheckComponents(const pipeline_pb::Components& components,
                             const ServerLimits& limits) {
  if (components.transforms().size() > limits.transforms) {
    return absl::InvalidArgumentError(
        Format("The pipeline has {}, but the server's limit is {} (--max-transforms).",
               CountOf(components.transforms_size(), "transform"), limits.transforms));
  }
  for (const auto& [id, strategy] : components.windowing_strategies()) {
    if (TriggerDepth(strategy.trigger()) <= limits.nesting) continue;
    return TooDeep(Format("The trigger of the windowing strategy '{}'", id), limits);
  }
  return CheckCoders(components, limits);
}

}  // namespace

absl::StatusOr<job_pb::PrepareJobRequest> ReadWithinLimits(grpc::ByteBuffer& bytes,
                                                           const ServerLimits& limits) {
  if (bytes.Length() > limits.pipeline_bytes) {
    return absl::InvalidArgumentError(
        Format("The pipeline and its options take {}, but the server's limit is {} "
               "(--max-pipeline-size). Read large data from files.",
               SizeOf(bytes.Length()), SizeOf(limits.pipeline_bytes)));
  }
  job_pb::PrepareJobRequest request;
  if (!grpc::SerializationTraits<job_pb::PrepareJobRequest>::Deserialize(&bytes, &request).ok()) {
    return TooDeep("The request is malformed, or a trigger or an option in it", limits);
  }
  JOIST_RETURN_IF_ERROR(CheckComponents(request.pipeline().components(), limits));
  return request;
}

}  // namespace joist::internal
