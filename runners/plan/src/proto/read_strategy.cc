#include <optional>
#include <utility>

#include "joist/model/windowing_conversion.h"
#include "proto/payloads.h"

namespace joist::internal {

absl::StatusOr<Strategy> ReadStrategy(const pipeline_pb::WindowingStrategy& proto,
                                      const Label& user) {
  std::optional<Windowing> windowing = WindowingFromProto(proto);
  if (!windowing) {
    return user.Refuse("has a trigger that is incomplete or that Joist lacks. Use a standard one.");
  }
  if (proto.allowed_lateness() < 0) {
    return user.Refuse("has a negative allowed lateness. Make it zero or more.");
  }
  return Strategy{
      .windowing = *std::move(windowing),
      .is_retracting = proto.accumulation_mode() == pipeline_pb::AccumulationMode::RETRACTING,
      .window_fn = {proto.window_fn().urn(), proto.window_fn().payload()},
      .environment = proto.environment_id()};
}

}  // namespace joist::internal
