#include "rest_api.h"

#include <chrono>
#include <string_view>
#include <utility>

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <absl/time/clock.h>
#include <nlohmann/json.hpp>

#include "http_client.h"
#include "joist/cluster/cluster_engine.h"
#include "joist/model/format.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

using Json = nlohmann::json;

constexpr Duration kCallTimeout = std::chrono::seconds(10);
constexpr Duration kSubmitTimeout = std::chrono::minutes(2);
constexpr absl::Duration kElectionPause = absl::Milliseconds(100);

constexpr unsigned kServiceUnavailable = 503;

std::string Explain(const std::string& stack_trace) {
  if (std::optional<std::string> message = FindTaskFailure(stack_trace)) return *std::move(message);
  constexpr std::string_view kCause = "\nCaused by: ";
  const size_t cause = stack_trace.rfind(kCause);
  const size_t start = cause == std::string::npos ? 0 : cause + kCause.size();
  return stack_trace.substr(start, stack_trace.find("\n\tat ", start) - start);
}

// Flink turns every call away while it elects a leader, as it does when it starts.
absl::StatusOr<HttpAnswer> CallLeader(const std::string& master, const HttpCall& call) {
  const size_t colon = master.rfind(':');
  const absl::Time give_up_at = absl::Now() + absl::FromChrono(call.timeout);
  while (true) {
    auto answer = CallHttp(master.substr(0, colon), master.substr(colon + 1), call);
    const bool is_electing = answer.ok() && answer->status == kServiceUnavailable;
    if (!is_electing || absl::Now() > give_up_at) return answer;
    absl::SleepFor(kElectionPause);
  }
}

// `read` may throw if the answer lacks what it looks for.
template <typename Read>
auto Call(const std::string& master, HttpCall call, Read read)
    -> absl::StatusOr<decltype(read(Json()))> {
  if (call.timeout == Duration(0)) call.timeout = kCallTimeout;
  const absl::StatusOr<HttpAnswer> answer = CallLeader(master, call);
  if (!answer.ok()) {
    return absl::UnavailableError(
        Format("Cannot reach Flink at {}: {}.", master, answer.status().message()));
  }
  try {
    const Json body = Json::parse(answer->body);
    if (answer->status < 300) return read(body);
    const std::string problem = Format("Flink at {} answers: {}", master,
                                       Explain(body.at("errors").back().get<std::string>()));
    if (answer->status == 404) return absl::NotFoundError(problem);
    if (answer->status == kServiceUnavailable) return absl::UnavailableError(problem);
    return absl::UnknownError(problem);
  } catch (const Json::exception&) {
    return absl::FailedPreconditionError(
        Format("What answers at {} is not the REST API of Flink. Pass that as --flink_master; its "
               "port is usually 8081.",
               master));
  }
}

// Reads the text at a JSON pointer.
auto Text(const char* pointer) {
  return [pointer](const Json& body) {
    return body.at(Json::json_pointer(pointer)).get<std::string>();
  };
}

bool Ignore(const Json& /*body*/) { return true; }

}  // namespace

absl::StatusOr<FlinkRestApi> FlinkRestApi::For(const std::string& master) {
  FlinkRestApi api;
  api.master_ = std::string(absl::StripSuffix(absl::StripPrefix(master, "http://"), "/"));
  const size_t colon = api.master_.rfind(':');
  int port = 0;
  if (colon == 0 || colon == std::string::npos ||
      api.master_.find_first_of("/ \r\n") != std::string::npos ||
      !absl::SimpleAtoi(api.master_.substr(colon + 1), &port) || port < 1 || port > 65'535) {
    return absl::InvalidArgumentError(
        Format("--flink_master must be the HOST:PORT of Flink's REST API, without TLS, not '{}'.",
               master));
  }
  return api;
}

std::string FlinkRestApi::PageOf(const std::string& job_id) const {
  return Format("http://{}/#/job/running/{}/overview", master_, job_id);
}

absl::StatusOr<FlinkOverview> FlinkRestApi::Overview() const {
  return Call(master_, {.target = "/overview"}, [](const Json& body) {
    return FlinkOverview{body.at("flink-version").get<std::string>(),
                         body.at("taskmanagers").get<int>(), body.at("slots-total").get<int>(),
                         body.at("slots-available").get<int>()};
  });
}

absl::Status FlinkRestApi::Submit(const std::filesystem::path& jar,
                                  const FlinkSubmission& submission) const {
  const absl::StatusOr<std::string> stored =
      Call(master_,
           {.method = "POST", .target = "/jars/upload", .upload = jar, .timeout = kSubmitTimeout},
           Text("/filename"));
  if (absl::IsNotFound(stored.status())) {
    return absl::FailedPreconditionError(Format(
        "Flink at {} takes no jars. Use a session cluster, and set web.submit.enable to true.",
        master_));
  }
  JOIST_RETURN_IF_ERROR(stored.status());

  Json request = {{"jobId", submission.job_id},
                  {"parallelism", submission.parallelism},
                  {"flinkConfiguration", submission.configuration}};
  if (!submission.savepoint.empty()) request["savepointPath"] = submission.savepoint;
  const std::string target = "/jars/" + std::filesystem::path(*stored).filename().string();
  const absl::StatusOr<bool> started =
      Call(master_,
           {.method = "POST",
            .target = target + "/run",
            .json = request.dump(-1, ' ', false, Json::error_handler_t::replace),
            .timeout = kSubmitTimeout},
           Ignore);
  // The job has a copy of its own. If this fails, the jar stays until Flink restarts.
  Call(master_, {.method = "DELETE", .target = target}, Ignore).IgnoreError();
  return started.status();
}

absl::Status FlinkRestApi::Cancel(const std::string& job_id) const {
  return Call(master_, {.method = "PATCH", .target = "/jobs/" + job_id}, Ignore).status();
}

absl::StatusOr<std::string> FlinkRestApi::State(const std::string& job_id) const {
  return Call(master_, {.target = Format("/jobs/{}/status", job_id)}, Text("/status"));
}

absl::StatusOr<std::string> FlinkRestApi::CopiedState(const std::string& job_id) const {
  return Call(master_, {.target = "/jobs/" + job_id}, Text("/state"));
}

absl::StatusOr<std::map<std::string, std::string>> FlinkRestApi::Accumulators(
    const std::string& job_id) const {
  return Call(master_, {.target = Format("/jobs/{}/accumulators", job_id)}, [](const Json& body) {
    std::map<std::string, std::string> values;
    for (const Json& each : body.at("user-task-accumulators")) {
      values.emplace(each.at("name").get<std::string>(), each.at("value").get<std::string>());
    }
    return values;
  });
}

absl::StatusOr<std::vector<FlinkFailure>> FlinkRestApi::Failures(const std::string& job_id) const {
  return Call(master_, {.target = Format("/jobs/{}/exceptions", job_id)}, [](const Json& body) {
    std::vector<FlinkFailure> failures;
    for (const Json& entry : body.at("exceptionHistory").at("entries")) {
      failures.push_back({entry.at("timestamp").get<int64_t>(),
                          Explain(entry.at("stacktrace").get<std::string>())});
    }
    return failures;
  });
}

absl::StatusOr<std::string> FlinkRestApi::LatestSavepoint(const std::string& job_id) const {
  return Call(master_, {.target = Format("/jobs/{}/checkpoints", job_id)},
              Text("/latest/savepoint/external_path"));
}

}  // namespace joist::internal
