#include "report/job_json.h"

#include <string_view>

#include <absl/strings/strip.h>
#include <absl/time/time.h>
#include <google/protobuf/util/json_util.h>

#include "joist/model/proto_conversion.h"
#include "report/user_metrics.h"

namespace joist::internal {
namespace {

const char* LevelOf(job_pb::JobMessage::MessageImportance importance) {
  switch (importance) {
    case job_pb::JobMessage::JOB_MESSAGE_ERROR:
      return "error";
    case job_pb::JobMessage::JOB_MESSAGE_WARNING:
      return "warning";
    case job_pb::JobMessage::JOB_MESSAGE_DEBUG:
      return "debug";
    default:
      return "info";
  }
}

Json StageToJson(const StageProgress& stage) {
  return {{"number", stage.number},
          {"name", stage.name},
          {"phase", stage.phase()},
          {"bundles", stage.bundles},
          {"running_bundles", stage.running_bundles},
          {"failed_attempts", stage.failed_attempts},
          {"splits", stage.splits},
          {"input_elements", stage.input_elements},
          {"input_bytes", stage.input_bytes},
          {"output_bytes", stage.output_bytes},
          {"backlog_bytes", stage.backlog_bytes},
          {"watermark", TimeToJson(stage.watermark)},
          {"hold", stage.hold}};
}

}  // namespace

std::string ToText(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

Json TimeToJson(Timestamp time) {
  if (time == Timestamp::Min() || time == Timestamp::Max()) return nullptr;
  return absl::FormatTime("%E4Y-%m-%dT%H:%M:%E3SZ", absl::FromUnixMillis(time.millis()),
                          absl::UTCTimeZone());
}

Json JobToJson(const std::string& id, const std::string& name, const job_pb::JobStateEvent& state) {
  return {{"id", id},
          {"name", name},
          {"state", job_pb::JobState::Enum_Name(state.state())},
          {"since", TimeToJson(TimestampFromProto(state.timestamp()))}};
}

Json OptionsToJson(const google::protobuf::Struct& options) {
  Json by_name = Json::object();
  for (const auto& [key, value] : options.fields()) {
    std::string text;
    if (!google::protobuf::util::MessageToJsonString(value, &text).ok()) continue;
    Json parsed = Json::parse(text, /*cb=*/nullptr, /*allow_exceptions=*/false);
    if (parsed.is_discarded() || parsed.is_null()) continue;
    const absl::string_view name = absl::StripSuffix(absl::StripPrefix(key, "beam:option:"), ":v1");
    by_name[std::string(name)] = std::move(parsed);
  }
  return by_name;
}

Json StagesToJson(const std::vector<StageProgress>& stages) {
  Json list = Json::array();
  for (const StageProgress& stage : stages) list.push_back(StageToJson(stage));
  return list;
}

Json EventToJson(const job_pb::JobMessagesResponse& event) {
  if (event.has_state_response()) {
    return {{"time", TimeToJson(TimestampFromProto(event.state_response().timestamp()))},
            {"state", job_pb::JobState::Enum_Name(event.state_response().state())}};
  }
  const job_pb::JobMessage& message = event.message_response();
  return {{"time", message.time()},
          {"level", LevelOf(message.importance())},
          {"text", message.message_text()}};
}

Json UserMetricsToJson(const MetricSet& metrics) {
  Json list = Json::array();
  for (const UserMetric& metric : ListUserMetrics(metrics)) {
    Json entry = {{"transform", metric.transform},
                  {"namespace", metric.name_space},
                  {"name", metric.name},
                  {"type", metric.type}};
    for (const auto& [field, value] : metric.values) entry[field] = value;
    list.push_back(std::move(entry));
  }
  return list;
}

}  // namespace joist::internal
