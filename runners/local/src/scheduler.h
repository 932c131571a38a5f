// Shares the engine's slots between its jobs.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <vector>

#include <absl/status/status.h>

#include "job.h"
#include "job_ledger.h"
#include "joist/host/event_loop.h"

namespace joist::internal {

struct ScheduledJob {
  std::shared_ptr<JobLedger> ledger;  // Also the job's identity.
  std::unique_ptr<Job> job;
  std::function<void(const absl::Status&)> on_end;
};

// A slot is the right to run one bundle. For use inside the loop.
class Scheduler {
 public:
  Scheduler(EventLoop& loop, int slots) : loop_(loop), slots_(slots) {}

  void Add(ScheduledJob job);

  // These do nothing if the job has ended.
  void Cancel(const JobLedger& ledger);
  void Drain(const JobLedger& ledger);
  std::vector<StageActivity> ActivityOf(const JobLedger& ledger) const;

  // Has every job looked at soon. Calls that come together share one pass.
  void Reschedule();

 private:
  int FreeSlots() const;
  void FillSlots();
  void SplitForIdleSlots();
  void SplitForStarvedJobs();
  void RemoveEndedJobs();

  EventLoop& loop_;
  const int slots_;
  std::list<ScheduledJob> jobs_;  // The one that has gone longest without a new slot is first.
  bool is_pass_due_ = false;
};

}  // namespace joist::internal
