#include "web/prometheus.h"

#include <unistd.h>

#include <fstream>
#include <map>
#include <string_view>

#include <absl/strings/str_replace.h>
#include <absl/time/clock.h>

#include "joist/model/format.h"
#include "joist/model/printable.h"
#include "joist/model/proto_conversion.h"
#include "joist/model/stage_progress.h"
#include "report/user_metrics.h"

namespace joist::internal {
namespace {

// Long enough for any scraper to have seen a job's last figures.
constexpr absl::Duration kAfterlife = absl::Minutes(5);

std::string Label(std::string_view name, std::string_view value) {
  return Format("{}=\"{}\"", name,
                absl::StrReplaceAll(PrintableLine(value), {{"\\", "\\\\"}, {"\"", "\\\""}}));
}

// Keeps the samples of each family together, as the format demands.
class Exposition {
 public:
  // A name that ends in "_total" is a counter's.
  void Add(const std::string& name, std::string_view help, const std::string& labels, auto value) {
    std::string& family = families_[name];
    if (family.empty()) {
      family = Format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help,
                      name.ends_with("_total") ? "counter" : "gauge");
    }
    family += Format("{}{} {}\n", name, labels.empty() ? "" : "{" + labels + "}", value);
  }

  std::string text() const {
    std::string text;
    for (const auto& [name, family] : families_) text += family;
    return text;
  }

 private:
  std::map<std::string, std::string> families_;
};

void AddStage(const StageProgress& stage, const std::string& job, Exposition& out) {
  const std::string labels = Format("{},{}", job, Label("stage", stage.name));
  const auto add = [&](const char* name, const char* help, auto value) {
    out.Add(Format("joist_stage_{}", name), help, labels, value);
  };
  add("bundles_total", "Bundles that were committed.", stage.bundles);
  add("failed_attempts_total", "Attempts at a bundle that failed.", stage.failed_attempts);
  add("splits_total", "Splits of running bundles.", stage.splits);
  add("input_elements_total", "Elements sent to the stage.", stage.input_elements);
  add("input_bytes_total", "Bytes sent to the stage.", stage.input_bytes);
  add("output_bytes_total", "Bytes that it sent to other stages.", stage.output_bytes);
  add("running_bundles", "Bundles that run now.", stage.running_bundles);
  add("backlog_bytes", "Input that no bundle has taken yet.", stage.backlog_bytes);
  if (stage.watermark != Timestamp::Min() && stage.watermark != Timestamp::Max()) {
    add("watermark_timestamp_seconds", "How far its output has come in event time.",
        static_cast<double>(stage.watermark.millis()) / 1'000);
  }
}

void AddJob(const ServedJob& job, Exposition& out) {
  const std::string labels =
      Format("{},{}", Label("job_id", job.id()), Label("job_name", job.name()));
  const job_pb::MetricResults results = job.Metrics();
  for (const StageProgress& stage : ReadStageProgress(MetricsFromProto(results.attempted()))) {
    AddStage(stage, labels, out);
  }
  // Beam's counters may go down, so to Prometheus they are gauges.
  for (const UserMetric& metric : ListUserMetrics(MetricsFromProto(results.committed()))) {
    const std::string own =
        Format("{},{},{},{}", labels, Label("transform", metric.transform),
               Label("namespace", metric.name_space), Label("name", metric.name));
    for (const auto& [field, value] : metric.values) {
      out.Add(Format("joist_user_{}_{}", metric.type, field), "A metric of the job's own code.",
              own, value);
    }
  }
}

void AddProcess(Exposition& out) {
  std::ifstream memory("/proc/self/statm");
  if (int64_t mapped = 0, resident = 0; memory >> mapped >> resident) {
    out.Add("process_resident_memory_bytes", "Of the server, without its workers.", "",
            resident * sysconf(_SC_PAGESIZE));
  }
}

}  // namespace

std::string ToPrometheus(const JobTable& jobs) {
  Exposition out;
  std::map<JobState, int> counts;
  for (int state = job_pb::JobState::STOPPED; state <= job_pb::JobState::CANCELLING; ++state) {
    counts[static_cast<JobState>(state)] = 0;
  }
  for (const std::shared_ptr<ServedJob>& job : jobs.List()) {
    const job_pb::JobStateEvent event = job->journal().state();
    ++counts[event.state()];
    const absl::Time since = absl::FromUnixSeconds(event.timestamp().seconds());
    if (!IsFinal(event.state()) || absl::Now() - since < kAfterlife) AddJob(*job, out);
  }
  for (const auto& [state, count] : counts) {
    out.Add("joist_jobs", "The jobs that the server keeps.",
            Label("state", job_pb::JobState::Enum_Name(state)), count);
  }
  AddProcess(out);
  return out.text();
}

}  // namespace joist::internal
