// Building a pipeline and running it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "joist/options.h"
#include "joist/pcollection.h"

namespace joist {

// Must come first in main. Workers are this same program, started again, and in them it never
// returns.
void Init(int argc, const char* const* argv);

struct DistributionValue {
  int64_t count = 0;
  int64_t sum = 0;
  int64_t min = 0;
  int64_t max = 0;
};

// What one transform reported under one name, in the bundles that were committed.
template <typename Value>
struct MetricResult {
  std::string transform;
  std::string name_space;
  std::string name;
  Value value{};
};

struct MetricResults {
  // The sum over all transforms.
  int64_t CounterTotal(std::string_view name_space, std::string_view name) const;

  std::vector<MetricResult<int64_t>> counters;
  std::vector<MetricResult<DistributionValue>> distributions;
  std::vector<MetricResult<int64_t>> gauges;
};

struct [[nodiscard]] PipelineResult {
  enum class State : uint8_t {
    kDone,
    kFailed,
    kCancelled,
    kDrained,    // The job stopped reading, and finished what it had read.
    kUpdated,    // Another job has taken its place and its state.
    kSuspended,  // The program was interrupted. Running it again resumes the job.
    kDetached,   // The job was accepted, and runs on.
    kDumped,     // The pipeline was written to a file.
  };

  bool ok() const {
    return state != State::kFailed && state != State::kCancelled && state != State::kSuspended;
  }

  // Prints the error, or the id of a detached job, and returns an exit code for main.
  int Report() const;

  // For a detached job: stops its sources, and waits until it has finished what they had read. The
  // result is that of the job, or is kFailed with the reason why the job cannot be drained.
  PipelineResult Drain() const;

  State state = State::kFailed;
  std::string job_id;  // Empty if no job was started.
  std::string error;
  MetricResults metrics;
  std::string job_endpoint;  // Of a detached job.
};

// Transforms are applied to it with `|`. Nothing runs before Run().
class Pipeline : public PBegin {
 public:
  explicit Pipeline(PipelineOptions options = {});

  // Submits the pipeline and waits for its end. Meanwhile SIGINT, SIGTERM and SIGHUP cancel the
  // job or, with a state_dir, suspend it. SIGUSR1 drains it.
  PipelineResult Run() const;

  const PipelineOptions& options() const { return options_; }

 private:
  PipelineOptions options_;
};

}  // namespace joist
