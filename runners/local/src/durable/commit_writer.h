// Makes a job's commits durable, many at a time.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/functional/any_invocable.h>
#include <absl/status/status.h>

#include "durable/job_books.h"
#include "joist/host/database.h"
#include "joist/host/event_loop.h"
#include "joist/host/spilling_store.h"

namespace joist::internal {

// What one commit wrote to one key group, in the order of the keys.
struct StateWrites {
  std::string prefix;  // Of the key group's rows.
  std::vector<StoreWrite> writes;
};

// Commits take effect in memory at once. Between two tasks of the loop, all that has changed forms
// one atomic write, and what changes meanwhile waits for the next. So the disk always holds the job
// as it was at some earlier instant. For use inside the loop.
class CommitWriter {
 public:
  using Callback = absl::AnyInvocable<void(bool is_durable)>;

  enum class Haste : uint8_t { kNow, kSoon };

  // `on_change` follows each write and its callbacks, and tells when a write has become due. After
  // an error there are no more writes.
  CommitWriter(EventLoop& loop, Database& database, JobBooks& books, SpillingStore& blocks,
               std::function<void(const absl::Status&)> on_change);

  // The writer lets go of `writes` only once they are durable.
  void Add(std::shared_ptr<const StateWrites> writes);

  // Counts the size of new blocks.
  void NoteBytes(uint64_t bytes) { open_.bytes += bytes; }

  // Calls back once all that has changed so far is durable, or never will be.
  void WhenDurable(Haste haste, Callback callback);

  // Whether so much waits for the disk that no more should be made.
  bool is_behind() const;

  // Whether StartWrite() may be called. Sets a timer for changes that can wait.
  bool CheckIfDue();
  void StartWrite();

  // Each makes is_idle() come true soon: after one more write, or with none.
  void Hurry() { open_.is_due = true; }
  void Abandon();

  bool is_idle() const { return !writing_ && (is_abandoned_ || !has_work()); }

 private:
  struct Batch {
    BookChanges books;
    std::vector<std::shared_ptr<const StateWrites>> state;
    std::vector<Callback> callbacks;
    uint64_t bytes = 0;
    bool is_due = false;
  };

  bool has_work() const;
  absl::Status Write(Batch& batch) const;
  void OnWritten(const absl::Status& status);

  EventLoop& loop_;
  Database& database_;
  JobBooks& books_;
  SpillingStore& blocks_;
  const std::function<void(const absl::Status&)> on_change_;

  Batch open_;
  std::unique_ptr<Batch> writing_;
  std::unique_ptr<Batch> failed_;  // The disk may still refer to what it released.
  Timer patience_;
  bool is_abandoned_ = false;
};

}  // namespace joist::internal
