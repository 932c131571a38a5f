// Output that may not be seen until it is durable.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include <absl/status/status.h>

#include "durable/commit_writer.h"
#include "durable/job_books.h"
#include "durable/job_keys.h"
#include "job_store.h"
#include "joist/stage/kernel.h"

namespace joist::internal {

// A block is in the books from its producer's commit until its reader's kernel has it. Watermarks
// only keep their place behind blocks: a restored kernel announces its own again.
class Outbox {
 public:
  // `numbers` is by stage. All three must outlive the outbox.
  Outbox(JobBooks& books, CommitWriter& writer, const std::vector<StageNumber>& numbers)
      : books_(books), writer_(writer), numbers_(numbers) {}

  // Takes over what an earlier run had not delivered, which is durable already.
  absl::Status Restore();

  void Hold(StageId stage, Event event);

  // In order. The caller must deliver them before the next write.
  std::vector<AddressedEvent> TakeDurable();

  bool empty() const { return held_.empty(); }

 private:
  struct Held {
    AddressedEvent event;
    std::optional<uint64_t> serial;  // Of its entry, if it has one.
  };

  JobBooks& books_;
  CommitWriter& writer_;
  const std::vector<StageNumber>& numbers_;
  std::deque<Held> held_;
  size_t durable_count_ = 0;
  uint64_t last_serial_ = 0;
};

}  // namespace joist::internal
