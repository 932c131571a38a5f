#include "kit/trial.h"

#include <algorithm>
#include <stdexcept>

#include "joist/model/check.h"
#include "joist/model/format.h"
#include "joist/model/rpc.h"
#include "joist/testing/assert_that.h"

namespace joist::internal::conformance {
namespace {

constexpr std::chrono::seconds kConnectTimeout{10};

Verdict Compare(const Lines& expected, const Lines& observed) {
  JOIST_CHECK(!expected.empty(), "a runner that does nothing would pass this case");
  try {
    CheckSameElements(ShowEach(expected), ShowEach(observed));
  } catch (const std::runtime_error& difference) {
    return {Outcome::kWrongResult, difference.what()};
  }
  return {};
}

Verdict JudgeSuccess(const Case& test, const PipelineResult& result, Lines observed) {
  if (test.error) return {Outcome::kWrongResult, "the job succeeded although a DoFn always fails"};
  if (test.describe_metrics != nullptr) {
    const Lines metrics = test.describe_metrics(result.metrics);
    if (metrics.empty()) return {Outcome::kRefused, "the runner reported no committed metric"};
    observed.insert(observed.end(), metrics.begin(), metrics.end());
  }
  return Compare(test.expected, observed);
}

Verdict JudgeFailure(const Case& test, const PipelineResult& result, const Lines& observed) {
  const bool failed_as_planned = test.error && result.state == PipelineResult::State::kFailed &&
                                 Compare(test.expected, observed).outcome == Outcome::kPassed;
  if (!failed_as_planned) return {Outcome::kRefused, result.error};
  if (result.error.find(*test.error) != std::string::npos) return {};
  return {Outcome::kWrongResult, Format("the error lacks '{}': {}", *test.error, result.error)};
}

}  // namespace

Verdict Try(const Case& test, PipelineOptions options, const Witness& witness) {
  // Some runners allow only letters, digits and dashes in a job's name.
  options.job_name = test.name;
  std::replace_if(
      options.job_name.begin(), options.job_name.end(), [](char c) { return c == '/' || c == '_'; },
      '-');
  const Pipeline pipeline(options);
  RecordRows({pipeline, witness, test.pipeline({pipeline, witness})});

  const PipelineResult result = pipeline.Run();
  if (result.ok()) return JudgeSuccess(test, result, witness.Testimony());
  if (CheckServer(options.job_endpoint).outcome != Outcome::kPassed) {
    return {Outcome::kAborted, result.error};
  }
  return JudgeFailure(test, result, witness.Testimony());
}

Verdict CheckServer(const std::string& endpoint) {
  const std::shared_ptr<grpc::Channel> channel = OpenChannel(endpoint);
  const auto deadline = std::chrono::system_clock::now() + kConnectTimeout;
  while (true) {
    const grpc_connectivity_state state = channel->GetState(/*try_to_connect=*/true);
    if (state == GRPC_CHANNEL_READY) return {};
    if (state == GRPC_CHANNEL_TRANSIENT_FAILURE || !channel->WaitForStateChange(state, deadline)) {
      return {Outcome::kAborted, Format("cannot reach a job server at {}", endpoint)};
    }
  }
}

}  // namespace joist::internal::conformance
