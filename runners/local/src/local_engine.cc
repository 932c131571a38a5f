#include "local_engine.h"

#include <chrono>
#include <future>
#include <utility>

#include "job.h"
#include "joist/model/check.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "scheduler.h"

namespace joist::internal {
namespace {

class JobHandle final : public RunningJob {
 public:
  JobHandle(EventLoop& loop, Scheduler& scheduler, std::shared_ptr<JobLedger> ledger)
      : loop_(loop), scheduler_(scheduler), ledger_(std::move(ledger)) {}

  ~JobHandle() override {
    Cancel();
    ledger_->AwaitEnd();
  }

  void Cancel() override {
    loop_.Post([&scheduler = scheduler_, ledger = ledger_] { scheduler.Cancel(*ledger); });
  }

  void Drain() override {
    loop_.Post([&scheduler = scheduler_, ledger = ledger_] { scheduler.Drain(*ledger); });
  }

  JobStatistics Statistics() const override { return ledger_->Statistics(); }

  std::vector<StageActivity> Activity() const override {
    constexpr std::chrono::seconds kPatience{1};
    const auto answer = std::make_shared<std::promise<std::vector<StageActivity>>>();
    auto activity = answer->get_future();
    loop_.Post([&scheduler = scheduler_, ledger = ledger_, answer] {
      answer->set_value(scheduler.ActivityOf(*ledger));
    });
    if (activity.wait_for(kPatience) != std::future_status::ready) return {};
    return activity.get();
  }

 private:
  EventLoop& loop_;
  Scheduler& scheduler_;
  const std::shared_ptr<JobLedger> ledger_;
};

class LocalEngine final : public Engine {
 public:
  LocalEngine(const EngineOptions& options, Clock& clock, Disk& disk, Executor& executor)
      : loop_(clock, executor),
        memory_(options.memory_bytes, options.workers),
        scheduler_(loop_, options.workers),
        context_{loop_, disk, memory_, options.workers, [this] { scheduler_.Reschedule(); }} {
    JOIST_CHECK(options.workers >= 1, "an engine needs a worker");
  }

  absl::StatusOr<std::unique_ptr<RunningJob>> Start(std::shared_ptr<const Plan> plan,
                                                    std::unique_ptr<WorkerFactory> workers,
                                                    JobOptions options,
                                                    JobListener listener) override {
    if (const int parallelism = options.parallelism.value_or(1); parallelism < 1) {
      return absl::InvalidArgumentError(
          Format("The parallelism is {}, but must be at least 1.", parallelism));
    }
    const Mode mode = options.mode.value_or(DefaultMode(*plan));
    JOIST_RETURN_IF_ERROR(CheckMode(*plan, mode));
    plan = std::make_shared<const Plan>(AdaptToMode(*plan, mode));

    const auto ledger = std::make_shared<JobLedger>(*plan);
    auto job = std::make_unique<Job>(context_, std::move(plan), std::move(workers), options, mode,
                                     std::move(listener.on_warning), *ledger);
    JOIST_RETURN_IF_ERROR(job->Prepare());

    ScheduledJob entry{ledger, std::move(job), std::move(listener.on_end)};
    loop_.Post([this, entry = std::move(entry)]() mutable { scheduler_.Add(std::move(entry)); });
    return std::make_unique<JobHandle>(loop_, scheduler_, ledger);
  }

 private:
  EventLoop loop_;
  MemoryBudget memory_;
  Scheduler scheduler_;
  const JobContext context_;
};

// Owns the real clock, disk and threads along with the engine that uses them.
class SystemEngine final : public Engine {
 public:
  explicit SystemEngine(const EngineOptions& options)
      : engine_(MakeEngine(options, *clock_, *disk_, *executor_)) {}

  // Alarms hand work to the threads, and both call the engine.
  ~SystemEngine() override {
    clock_.reset();
    executor_.reset();
  }

  absl::StatusOr<std::unique_ptr<RunningJob>> Start(std::shared_ptr<const Plan> plan,
                                                    std::unique_ptr<WorkerFactory> workers,
                                                    JobOptions options,
                                                    JobListener listener) override {
    return engine_->Start(std::move(plan), std::move(workers), std::move(options),
                          std::move(listener));
  }

 private:
  std::unique_ptr<Clock> clock_ = MakeSystemClock();
  std::unique_ptr<Disk> disk_ = MakeSystemDisk();
  std::unique_ptr<Executor> executor_ = MakeThreadPool();
  std::unique_ptr<Engine> engine_;
};

}  // namespace

std::unique_ptr<Engine> MakeEngine(const EngineOptions& options, Clock& clock, Disk& disk,
                                   Executor& executor) {
  return std::make_unique<LocalEngine>(options, clock, disk, executor);
}

std::unique_ptr<Engine> MakeLocalEngine(const EngineOptions& options) {
  return std::make_unique<SystemEngine>(options);
}

}  // namespace joist::internal
