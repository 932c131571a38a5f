#include "web/job_api.h"

#include <algorithm>
#include <map>
#include <string>

#include <absl/time/clock.h>

#include "joist/model/metric_payloads.h"
#include "joist/model/proto_conversion.h"
#include "joist/model/status.h"
#include "joist/model/urns.h"
#include "joist/plan/planner.h"
#include "report/user_metrics.h"
#include "web/element_text.h"
#include "web/user_graph.h"

namespace joist::internal {
namespace {

// The totals, by the value of `label`, of the metrics whose URNs start so.
Json TotalsBy(const MetricSet& metrics, std::string_view urn_prefix, const std::string& label) {
  std::map<std::string, double> totals;
  for (const auto& [key, payload] : metrics.payloads()) {
    if (!key.urn.starts_with(urn_prefix)) continue;
    totals[LabelOf(key, label)] += static_cast<double>(DecodeSum(payload).value_or(0));
  }
  return totals;
}

Json TransformToJson(const UserTransform& transform) {
  return {{"name", transform.name},
          {"parent", transform.parent ? Json(*transform.parent) : Json()},
          {"applied_at", transform.applied_at},
          {"inputs", transform.inputs},
          {"outputs", transform.outputs},
          {"steps", transform.steps},
          {"stages", transform.stage_numbers}};
}

}  // namespace

Json ListJobs(const JobTable& jobs) {
  Json list = Json::array();
  for (const std::shared_ptr<ServedJob>& job : jobs.List()) {
    list.push_back(JobToJson(job->id(), job->name(), job->journal().state()));
  }
  return list;
}

Json StatusOf(const ServedJob& job) {
  // The state comes first, so that the figures of a job that has ended are its last.
  const job_pb::JobStateEvent state = job.journal().state();
  const MetricSet metrics = MetricsFromProto(job.Metrics().attempted());
  Json status = JobToJson(job.id(), job.name(), state);
  status["has_ended"] = IsFinal(state.state());
  status["now"] = TimeToJson(Timestamp::FromMillis(absl::ToUnixMillis(absl::Now())));
  status["options"] = OptionsToJson(job.Describe().pipeline_options());
  status["stages"] = StagesToJson(ReadStageProgress(metrics));
  status["metrics"] = UserMetricsToJson(metrics);
  status["elements"] = TotalsBy(metrics, urn::kElementCount, "PCOLLECTION");
  status["millis"] = TotalsBy(metrics, "beam:metric:pardo_execution_time:", "PTRANSFORM");
  return status;
}

absl::StatusOr<Json> GraphOf(const ServedJob& job) {
  const std::shared_ptr<const std::string> bytes = job.pipeline();
  pipeline_pb::Pipeline pipeline;
  if (!bytes || !pipeline.ParseFromString(*bytes)) {
    return absl::NotFoundError("The server no longer keeps this job's pipeline.");
  }
  JOIST_ASSIGN_OR_RETURN(const JobSettings settings,
                         ReadSettings(job.Describe().pipeline_options(), {}));
  JOIST_ASSIGN_OR_RETURN(const Plan plan, MakePlan(pipeline, settings.optimizer));
  Json transforms = Json::array();
  for (const UserTransform& transform : ListUserTransforms(pipeline, plan)) {
    transforms.push_back(TransformToJson(transform));
  }
  return Json{{"transforms", std::move(transforms)}};
}

Json LogsOf(const ServedJob& job, int64_t from) {
  Journal::Cursor cursor{.next = std::max<int64_t>(from, 0)};
  Json events = Json::array();
  for (const auto& event : job.journal().Read(cursor, absl::ZeroDuration())) {
    events.push_back(EventToJson(event));
  }
  return {{"events", std::move(events)}, {"next", cursor.next}};
}

Json SamplesOf(ServedJob& job, StageId stage) {
  Json samples = Json::array();
  for (const SampledOutput& output : job.sampler().SamplesOf(stage)) {
    for (const SampledElement& element : output.elements) {
      samples.push_back({{"collection", output.collection},
                         {"timestamp", TimeToJson(element.timestamp)},
                         {"text", ElementText(element, output.coder, job.secrets())}});
    }
  }
  return samples;
}

}  // namespace joist::internal
