// What a job has told its clients: its states and messages, in order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include <absl/synchronization/mutex.h>
#include <absl/time/time.h>

#include "beam/job_api.pb.h"
#include "joist/jobserver/limits.h"
#include "joist/model/protos.h"

namespace joist::internal {

using JobState = job_pb::JobState::Enum;
using Importance = job_pb::JobMessage::MessageImportance;

bool IsFinal(JobState state);

// Starts in the state STARTING, and takes nothing after a final one. Keeps the newest states and
// messages. Thread-safe.
class Journal {
 public:
  // Each author has a quota of its own, so that talkative workers cannot push out the rest.
  enum class Author : uint8_t { kRunner, kWorker };

  static constexpr size_t kMaxMessageBytes = size_t{64} << 10;  // A longer one loses its middle.

  // How far one reader has got.
  struct Cursor {
    int64_t next = 0;
  };

  struct Entry {
    Author author = Author::kRunner;
    job_pb::JobMessagesResponse content;
  };
  using Entries = std::map<int64_t, Entry>;  // By position.

  struct Changes {
    Entries added;
    std::vector<int64_t> dropped;
  };

  // Goes on from the entries of an earlier journal, if there are any.
  explicit Journal(const ServerLimits& limits = {}, Entries entries = {});

  void SetState(JobState state);

  // `text` may be any bytes.
  void Add(Author author, Importance importance, std::string_view text);

  job_pb::JobStateEvent state() const;

  // The current state, once it differs from `known` or `timeout` has passed.
  job_pb::JobStateEvent AwaitChange(JobState known, absl::Duration timeout) const;

  // The entries past the cursor, after waiting up to `timeout` for one. If some have been dropped,
  // a message says how many.
  std::vector<job_pb::JobMessagesResponse> Read(Cursor& cursor, absl::Duration timeout) const;

  // What brings up to date a copy that has the entries at these positions.
  Changes ChangesSince(const std::set<int64_t>& positions) const;

 private:
  struct Quota {
    std::deque<int64_t> positions;
    size_t bytes = 0;
  };

  void Append(Entry entry);

  const size_t max_messages_;  // These two are for each author.
  const size_t max_bytes_;

  mutable absl::Mutex mutex_;
  job_pb::JobStateEvent state_ ABSL_GUARDED_BY(mutex_);
  Entries entries_ ABSL_GUARDED_BY(mutex_);
  int64_t end_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<Author, Quota> quotas_ ABSL_GUARDED_BY(mutex_);
  Quota state_quota_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace joist::internal
