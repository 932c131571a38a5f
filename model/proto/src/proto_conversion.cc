#include "joist/model/proto_conversion.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "beam/metrics.pb.h"
#include "beam/runner_api.pb.h"
#include "joist/model/format.h"
#include "joist/model/standard_coders.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

constexpr size_t kMaxCoderNodes = 10'000;
constexpr size_t kMaxCoderBytes = size_t{256} << 20;

constexpr int64_t kMillisPerSecond = 1'000;
constexpr int64_t kNanosPerMilli = 1'000'000;

// Unfolds the graph of a coder into a tree. Shared components are copied, so a small graph can
// describe a huge tree.
class CoderUnfolder {
 public:
  explicit CoderUnfolder(const CoderMap& coders) : coders_(coders) {}

  absl::StatusOr<CoderSpec> Unfold(const std::string& id) {
    const auto entry = coders_.find(id);
    if (entry == coders_.end()) {
      return absl::InvalidArgumentError(Format("coder '{}' is used but not defined", id));
    }
    const pipeline_pb::Coder& proto = entry->second;
    JOIST_RETURN_IF_ERROR(Enter(id, proto.spec()));

    CoderSpec coder{.urn = proto.spec().urn(), .payload = proto.spec().payload()};
    for (const std::string& component_id : proto.component_coder_ids()) {
      JOIST_ASSIGN_OR_RETURN(CoderSpec component, Unfold(component_id));
      coder.components.push_back(std::move(component));
    }
    path_.pop_back();
    return coder;
  }

 private:
  absl::Status Enter(const std::string& id, const pipeline_pb::FunctionSpec& spec) {
    if (std::find(path_.begin(), path_.end(), id) != path_.end()) {
      return absl::InvalidArgumentError(Format("coder '{}' contains itself", id));
    }
    path_.push_back(id);
    if (std::ssize(path_) > kMaxCoderDepth) {
      return absl::InvalidArgumentError(
          Format("coder '{}' is nested more than {} deep", path_.front(), kMaxCoderDepth));
    }
    bytes_ += spec.urn().size() + spec.payload().size();
    if (++nodes_ > kMaxCoderNodes || bytes_ > kMaxCoderBytes) {
      return absl::InvalidArgumentError(
          Format("coder '{}' is too large: the limits are {} components and {} MiB", path_.front(),
                 kMaxCoderNodes, kMaxCoderBytes >> 20));
    }
    return absl::OkStatus();
  }

  const CoderMap& coders_;
  std::vector<std::string> path_;
  size_t nodes_ = 0;
  size_t bytes_ = 0;
};

bool SameCoder(const pipeline_pb::Coder& a, const pipeline_pb::Coder& b) {
  return a.spec().urn() == b.spec().urn() && a.spec().payload() == b.spec().payload() &&
         std::equal(a.component_coder_ids().begin(), a.component_coder_ids().end(),
                    b.component_coder_ids().begin(), b.component_coder_ids().end());
}

// The least id of an equal coder, because the order of a protobuf map varies from run to run.
std::optional<std::string> FindCoder(const pipeline_pb::Coder& wanted, const CoderMap& coders) {
  std::optional<std::string> found;
  for (const auto& [id, coder] : coders) {
    if (SameCoder(coder, wanted) && (!found || id < *found)) found = id;
  }
  return found;
}

std::string UnusedCoderId(const CoderMap& coders) {
  for (size_t number = coders.size();; ++number) {
    std::string id = Format("joist_coder_{}", number);
    if (!coders.contains(id)) return id;
  }
}

// Saturates well beyond the span between any two timestamps.
int64_t SecondsToMillis(int64_t seconds) {
  constexpr int64_t kLimit = int64_t{1} << 52;
  return std::clamp(seconds, -kLimit, kLimit) * kMillisPerSecond;
}

int64_t DivideRoundingDown(int64_t dividend, int64_t divisor) {
  return dividend / divisor - (dividend % divisor < 0 ? 1 : 0);
}

}  // namespace

absl::StatusOr<CoderSpec> CoderFromProto(const CoderMap& coders, const std::string& id) {
  return CoderUnfolder(coders).Unfold(id);
}

std::string AddCoder(const CoderSpec& coder, CoderMap& coders) {
  pipeline_pb::Coder proto;
  proto.mutable_spec()->set_urn(coder.urn);
  proto.mutable_spec()->set_payload(coder.payload);
  for (const CoderSpec& component : coder.components) {
    proto.add_component_coder_ids(AddCoder(component, coders));
  }
  if (std::optional<std::string> id = FindCoder(proto, coders)) return *std::move(id);

  std::string id = UnusedCoderId(coders);
  coders[id] = std::move(proto);
  return id;
}

MetricKey MetricKeyFromProto(const pipeline_pb::MonitoringInfo& info) {
  MetricKey key{.urn = info.urn(), .type = info.type()};
  for (const auto& [name, value] : info.labels()) key.labels.emplace(name, value);
  return key;
}

MetricSet MetricsFromProto(const MonitoringInfos& infos) {
  MetricSet metrics;
  for (const pipeline_pb::MonitoringInfo& info : infos) {
    metrics.Add(MetricKeyFromProto(info), info.payload());
  }
  return metrics;
}

pipeline_pb::MonitoringInfo MetricToProto(const MetricKey& key, const std::string& payload) {
  pipeline_pb::MonitoringInfo info;
  info.set_urn(key.urn);
  info.set_type(key.type);
  info.set_payload(payload);
  for (const auto& [name, value] : key.labels) (*info.mutable_labels())[name] = value;
  return info;
}

void MetricsToProto(const MetricSet& metrics, MonitoringInfos& infos) {
  for (const auto& [key, payload] : metrics.payloads()) infos.Add(MetricToProto(key, payload));
}

Timestamp TimestampFromProto(const google::protobuf::Timestamp& time) {
  return Timestamp::FromMillis(SecondsToMillis(time.seconds()) +
                               DivideRoundingDown(time.nanos(), kNanosPerMilli));
}

google::protobuf::Timestamp TimestampToProto(Timestamp time) {
  const int64_t seconds = DivideRoundingDown(time.millis(), kMillisPerSecond);
  const int64_t millis = time.millis() - seconds * kMillisPerSecond;
  google::protobuf::Timestamp proto;
  proto.set_seconds(seconds);
  proto.set_nanos(static_cast<int32_t>(millis * kNanosPerMilli));
  return proto;
}

Duration DurationFromProto(const google::protobuf::Duration& duration) {
  return Duration(SecondsToMillis(duration.seconds()) + duration.nanos() / kNanosPerMilli);
}

google::protobuf::Duration DurationToProto(Duration duration) {
  google::protobuf::Duration proto;
  proto.set_seconds(duration.count() / kMillisPerSecond);
  proto.set_nanos(static_cast<int32_t>(duration.count() % kMillisPerSecond * kNanosPerMilli));
  return proto;
}

}  // namespace joist::internal
