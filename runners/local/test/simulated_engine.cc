#include "simulated_engine.h"

#include <algorithm>
#include <map>
#include <utility>

#include "catch.h"
#include "local_engine.h"

namespace joist::internal {

SimulatedEngine::SimulatedEngine(uint64_t seed, const EngineOptions& options)
    : simulation_(seed), engine_(MakeEngine(options, simulation_, disk_, simulation_)) {}

SimulatedEngine::~SimulatedEngine() {
  for (SimulatedJob& job : jobs_) Stop(job);
}

void SimulatedEngine::Stop(SimulatedJob& job) {
  if (job.handle == nullptr) return;
  job.handle->Cancel();
  simulation_.RunUntil([&] { return job.outcome.has_value(); });
}

SimulatedJob& SimulatedEngine::NewJob(Plan plan, Words input) {
  const std::string id = "job" + std::to_string(jobs_.size());
  SimulatedJob& job = jobs_.emplace_back(
      SimulatedJob{.plan = std::move(plan),
                   .options = {.job_id = id, .scratch_directory = "/scratch/" + id + "/"},
                   .sdk = {.simulation = simulation_, .input = std::move(input)}});
  job.workers.new_attempt = [&job](const SdkProgram& program) {
    return job.sdk.NewAttempt(job.plan, program);
  };
  return job;
}

void SimulatedEngine::Start(SimulatedJob& job) {
  JobListener listener;
  listener.on_warning = [&job](const std::string& message) { job.warnings.push_back(message); };
  listener.on_end = [this, &job](const absl::Status& outcome) {
    job.outcome = outcome;
    job.run_time = simulation_.Now() - job.start_time;
    job.left_anything_behind = job.workers.alive > 0 || HasFiles(job);
  };
  job.start_time = simulation_.Now();
  absl::StatusOr<std::unique_ptr<RunningJob>> handle =
      engine_->Start(std::make_shared<Plan>(job.plan), job.workers.MakeFactory(simulation_),
                     job.options, std::move(listener));
  if (handle.ok()) {
    job.handle = *std::move(handle);
  } else {
    job.outcome = handle.status();
  }
}

absl::Status SimulatedEngine::RunToEnd(SimulatedJob& job) {
  if (job.handle == nullptr) Start(job);
  REQUIRE(simulation_.RunUntil([&] { return job.outcome.has_value(); }));
  CHECK_FALSE(job.left_anything_behind);
  return job.outcome.value_or(absl::UnknownError(""));
}

bool SimulatedEngine::HasFiles(const SimulatedJob& job) const {
  return std::any_of(disk_.files.begin(), disk_.files.end(), [&](const auto& file) {
    return file.first.starts_with(job.options.scratch_directory.string());
  });
}

Words CountNaively(const Words& input) {
  std::map<std::string, int64_t> sums;
  for (const auto& [word, count] : input) sums[word] += count;
  return {sums.begin(), sums.end()};
}

Words Sorted(Words words) {
  std::sort(words.begin(), words.end());
  return words;
}

}  // namespace joist::internal
