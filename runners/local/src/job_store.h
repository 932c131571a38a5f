// Where a job keeps its progress: in memory alone, or durably.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <absl/status/status.h>

#include "job_ledger.h"
#include "joist/host/event_loop.h"
#include "joist/host/memory_budget.h"
#include "joist/host/spilling_store.h"
#include "joist/local/engine.h"
#include "joist/stage/kernel.h"

namespace joist::internal {

using AddressedEvent = std::pair<StageId, Event>;

// All that passes between stages goes through here, as does all that the ledger is told of commits.
// For use inside the loop, once loaded.
class JobStore {
 public:
  virtual ~JobStore() = default;

  // Reads the progress of an earlier run, if there was one. Comes before all other calls.
  virtual absl::Status Load() = 0;

  virtual std::unique_ptr<OrderedStore> OpenState(StageId stage) = 0;
  virtual BookStore* BooksOf(StageId stage) = 0;  // Null if there is no need to keep any.

  virtual std::optional<Timestamp> test_clock() const = 0;
  virtual void RecordTestClock(Timestamp now) = 0;

  virtual void RecordCommit(StageId stage, const MetricSet& metrics) = 0;
  virtual void RecordBlock(StageId from, const Destination& to, const Block& block) = 0;
  virtual void RecordWatermark(StageId stage, Timestamp watermark) = 0;

  // A block or a watermark goes to `stage` now, unless the store takes it to hold it back.
  virtual bool HoldsBackInputOf(StageId stage) const = 0;
  virtual void HoldBack(StageId stage, Event event) = 0;
  virtual bool is_holding_back() const = 0;

  // What no longer has to be held back, in order. It must be delivered in the same task.
  virtual std::vector<AddressedEvent> TakeReleased() = 0;

  // Calls back, at once or later, with whether all that has been committed is now durable.
  virtual void AwaitDurable(std::function<void(bool)> then) = 0;

  // Whether so much waits for the disk that no bundle should start.
  virtual bool is_behind() const = 0;

  // Starts a write if one is due. To be called after every change.
  virtual void Review() = 0;

  // For the job's end. is_idle() soon follows, after a last write only if `saves_rest`.
  virtual void Close(bool saves_rest) = 0;
  virtual bool is_idle() const = 0;
};

// A store that holds nothing back, and forgets everything with the job.
std::unique_ptr<JobStore> MakeVolatileStore(const Plan& plan, JobLedger& ledger);

struct DurableStoreContext {
  EventLoop& loop;
  MemoryAccount& memory;
  SpillingStore& blocks;
  JobLedger& ledger;

  // Called when a write has ended or become due. After an error the store only closes.
  std::function<void(const absl::Status&)> on_change;
};

std::unique_ptr<JobStore> MakeDurableStore(const Plan& plan, Mode mode, Durability durability,
                                           DurableStoreContext context);

}  // namespace joist::internal
