// One job's part of a state directory.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/synchronization/mutex.h>

#include "durable/state_directory.h"
#include "joist/local/durability.h"
#include "journal.h"
#include "stored_job.pb.h"
#include "submission.h"

namespace joist::internal {

// Changes are made in memory, and Save() writes those that are due. It removes files only after the
// record that gives them up is durable, so it can fail, or be cut short, at any point. Thread-safe.
class StoredJob {
 public:
  // Stores a new job, which then owns the submission's files. In the same write it takes over the
  // progress of `predecessor`, if there is one, which must not be running.
  static absl::StatusOr<std::unique_ptr<StoredJob>> Create(const StateDirectory& state,
                                                           stored_pb::JobDefinition definition,
                                                           const Submission& submission,
                                                           StoredJob* predecessor);

  // The oldest first. Removes the files that none of them needs.
  static absl::StatusOr<std::vector<std::unique_ptr<StoredJob>>> LoadAll(
      const StateDirectory& state);

  const std::string& id() const { return id_; }

  // Without its pipeline, which may be large.
  const stored_pb::JobDefinition& summary() const { return summary_; }
  absl::StatusOr<stored_pb::JobDefinition> ReadDefinition() const;

  stored_pb::JobRecord record() const;
  bool has_progress() const;

  // What was stored when the job was loaded. Can be taken once.
  Journal::Entries TakeJournal();

  // These two need has_progress().
  std::filesystem::path progress_directory() const;
  Durability MakeDurability(Productions productions) const;

  // Notes what a client has asked of a job that has not ended.
  void Request(JobState state);

  void SetDraining(bool is_draining);

  // Only a job that has failed keeps its progress.
  void End(JobState state, job_pb::MetricResults metrics);
  void DiscardProgress();

  absl::Status Save(const Journal& journal);

  // For a job that has ended and has no progress. Nothing is saved afterwards.
  absl::Status Erase();

 private:
  StoredJob(const StateDirectory& state, std::string id);

  std::string Key(std::string_view rest) const;
  absl::Status Load(std::string_view key, std::string_view value);
  absl::Status WriteChanges(const Journal& journal);
  absl::Status RemoveFiles();

  const StateDirectory& state_;
  const std::string id_;
  stored_pb::JobDefinition summary_;  // Constant once the job is created or loaded.

  mutable absl::Mutex mutex_;
  stored_pb::JobRecord record_ ABSL_GUARDED_BY(mutex_);
  bool is_record_saved_ ABSL_GUARDED_BY(mutex_) = true;
  bool has_files_ ABSL_GUARDED_BY(mutex_) = true;
  bool is_erased_ ABSL_GUARDED_BY(mutex_) = false;

  // Progress that the record has given up, and the keys of successors that may have been stored.
  std::string discarded_progress_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::string> prefixes_to_erase_ ABSL_GUARDED_BY(mutex_);

  Journal::Entries loaded_journal_ ABSL_GUARDED_BY(mutex_);
  std::set<int64_t> saved_positions_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace joist::internal
