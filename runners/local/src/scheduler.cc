#include "scheduler.h"

#include <utility>

namespace joist::internal {

void Scheduler::Add(ScheduledJob job) {
  jobs_.push_front(std::move(job));
  Reschedule();
}

void Scheduler::Cancel(const JobLedger& ledger) {
  for (const ScheduledJob& entry : jobs_) {
    if (entry.ledger.get() == &ledger) entry.job->Cancel();
  }
}

void Scheduler::Drain(const JobLedger& ledger) {
  for (const ScheduledJob& entry : jobs_) {
    if (entry.ledger.get() == &ledger) entry.job->Drain();
  }
}

std::vector<StageActivity> Scheduler::ActivityOf(const JobLedger& ledger) const {
  for (const ScheduledJob& entry : jobs_) {
    if (entry.ledger.get() == &ledger) return entry.job->Activity();
  }
  return {};
}

void Scheduler::Reschedule() {
  if (std::exchange(is_pass_due_, true)) return;
  loop_.Post([this] {
    is_pass_due_ = false;
    FillSlots();
    for (const ScheduledJob& entry : jobs_) entry.job->Review();
    if (FreeSlots() > 0) {
      SplitForIdleSlots();
    } else {
      SplitForStarvedJobs();
    }
    RemoveEndedJobs();
  });
}

int Scheduler::FreeSlots() const {
  int free = slots_;
  for (const ScheduledJob& entry : jobs_) free -= entry.job->running_bundles();
  return free;
}

// Each slot goes to the job that has fewest. Jobs with equally few take turns.
void Scheduler::FillSlots() {
  while (FreeSlots() > 0) {
    auto neediest = jobs_.end();
    for (auto entry = jobs_.begin(); entry != jobs_.end(); ++entry) {
      const bool has_fewer = neediest == jobs_.end() ||
                             entry->job->running_bundles() < neediest->job->running_bundles();
      if (has_fewer && entry->job->wants_slot()) neediest = entry;
    }
    if (neediest == jobs_.end()) return;
    neediest->job->StartBundle();
    jobs_.splice(jobs_.end(), jobs_, neediest);
  }
}

void Scheduler::SplitForIdleSlots() {
  int wanted = FreeSlots();
  for (const ScheduledJob& entry : jobs_) wanted -= entry.job->pending_splits();
  for (const ScheduledJob& entry : jobs_) {
    while (wanted > 0 && entry.job->ShareWork()) --wanted;
  }
}

// A job with work and no slot does not wait for the long bundles of a job that has several.
void Scheduler::SplitForStarvedJobs() {
  int wanted = 0;
  for (const ScheduledJob& entry : jobs_) {
    if (entry.job->running_bundles() == 0 && entry.job->wants_slot()) ++wanted;
    wanted -= entry.job->pending_splits();
  }
  for (const ScheduledJob& entry : jobs_) {
    if (wanted > 0 && entry.job->running_bundles() > 1 && entry.job->YieldSlot()) --wanted;
  }
}

void Scheduler::RemoveEndedJobs() {
  for (auto entry = jobs_.begin(); entry != jobs_.end();) {
    const std::optional<absl::Status> outcome = entry->job->outcome();
    if (!outcome) {
      ++entry;
      continue;
    }
    entry->job.reset();  // With it go its blocks, and their files.
    if (entry->on_end) entry->on_end(*outcome);
    const std::shared_ptr<JobLedger> ledger = entry->ledger;
    entry = jobs_.erase(entry);
    ledger->RecordEnd();
  }
}

}  // namespace joist::internal
