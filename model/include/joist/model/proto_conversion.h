// Between Beam's protos and the model's plain types. Link joist_model_proto.
#pragma once

#include <string>

#include <absl/status/statusor.h>
#include <google/protobuf/duration.pb.h>
#include <google/protobuf/map.h>
#include <google/protobuf/repeated_ptr_field.h>
#include <google/protobuf/timestamp.pb.h>

#include "joist/model/coder_spec.h"
#include "joist/model/metrics.h"
#include "joist/model/protos.h"
#include "joist/model/time.h"

namespace org::apache::beam::model::pipeline::v1 {
class Coder;
class MonitoringInfo;
}  // namespace org::apache::beam::model::pipeline::v1

namespace joist::internal {

using CoderMap = google::protobuf::Map<std::string, pipeline_pb::Coder>;
using MonitoringInfos = google::protobuf::RepeatedPtrField<pipeline_pb::MonitoringInfo>;

// Fails if a coder is missing or contains itself, or if the tree is unreasonably deep or large.
absl::StatusOr<CoderSpec> CoderFromProto(const CoderMap& coders, const std::string& id);

// Adds `coder` and its components, and returns its id. Equal coders that are already in the map
// are reused, and no entry is changed. The ids depend only on the arguments.
std::string AddCoder(const CoderSpec& coder, CoderMap& coders);

MetricKey MetricKeyFromProto(const pipeline_pb::MonitoringInfo& info);
MetricSet MetricsFromProto(const MonitoringInfos& infos);
pipeline_pb::MonitoringInfo MetricToProto(const MetricKey& key, const std::string& payload);

// Appends to `infos`.
void MetricsToProto(const MetricSet& metrics, MonitoringInfos& infos);

// These cover all of Beam's range, which is far wider than protobuf's own helpers allow. Reading
// rounds a timestamp down and a duration towards zero, and saturates.
Timestamp TimestampFromProto(const google::protobuf::Timestamp& time);
google::protobuf::Timestamp TimestampToProto(Timestamp time);
Duration DurationFromProto(const google::protobuf::Duration& duration);
google::protobuf::Duration DurationToProto(Duration duration);

}  // namespace joist::internal
