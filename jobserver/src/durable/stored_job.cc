#include "durable/stored_job.h"

#include <algorithm>
#include <map>
#include <utility>

#include <absl/strings/numbers.h>

#include "cluster_jobs.h"
#include "joist/fnapi/random_id.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "temporary_directories.h"

namespace joist::internal {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kJobsPrefix = "job/";
constexpr std::string_view kDefinitionKey = "definition";
constexpr std::string_view kRecordKey = "record";
constexpr std::string_view kJournalPrefix = "journal/";

std::string ProgressPrefix(const std::string& progress) { return Format("progress/{}/", progress); }

std::string JournalKey(int64_t position) { return Format("{}{:016}", kJournalPrefix, position); }

bool Parse(std::string_view bytes, google::protobuf::MessageLite& message) {
  return message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

std::string Serialize(const Journal::Entry& entry) {
  stored_pb::JournalEntry stored;
  *stored.mutable_content() = entry.content;
  stored.set_is_from_worker(entry.author == Journal::Author::kWorker);
  return stored.SerializeAsString();
}

absl::Status Damaged(const StateDirectory& state, const std::string& key) {
  return absl::DataLossError(
      Format("The entry '{}' in the database of {} is damaged.", key, state.root().string()));
}

}  // namespace

StoredJob::StoredJob(const StateDirectory& state, std::string id)
    : state_(state), id_(std::move(id)) {}

absl::StatusOr<std::unique_ptr<StoredJob>> StoredJob::Create(const StateDirectory& state,
                                                             stored_pb::JobDefinition definition,
                                                             const Submission& submission,
                                                             StoredJob* predecessor) {
  std::unique_ptr<StoredJob> job(new StoredJob(state, RandomId("job")));
  const absl::MutexLockMaybe lock(predecessor == nullptr ? nullptr : &predecessor->mutex_);
  stored_pb::JobRecord& record = job->record_;
  stored_pb::JobRecord replaced;
  DatabaseBatch batch;
  if (predecessor == nullptr) {
    record.set_progress(job->id_);
  } else {
    replaced = predecessor->record_;
    record.mutable_progress()->swap(*replaced.mutable_progress());
    record.mutable_temporary_directories()->Swap(replaced.mutable_temporary_directories());
    record.set_is_draining(replaced.is_draining());
    if (!IsFinal(replaced.state())) replaced.set_state(job_pb::JobState::UPDATED);
    batch.erased_prefixes = predecessor->prefixes_to_erase_;
    batch.writes.push_back({predecessor->Key(kRecordKey), replaced.SerializeAsString()});
  }
  record.set_state(job_pb::JobState::RUNNING);
  for (const std::string& directory : submission.plan.temporary_directories) {
    if (!MayLeaveSavepoints(submission.settings)) record.add_temporary_directories(directory);
  }
  batch.writes.push_back({job->Key(kDefinitionKey), definition.SerializeAsString()});
  batch.writes.push_back({job->Key(kRecordKey), record.SerializeAsString()});

  if (absl::Status status = state.database().Write(batch); !status.ok()) {
    // The write may yet turn up, and the progress must never have two owners.
    if (predecessor != nullptr) {
      predecessor->prefixes_to_erase_.push_back(job->Key(""));
      predecessor->is_record_saved_ = false;
    }
    return status;
  }
  if (predecessor != nullptr) predecessor->record_ = std::move(replaced);
  submission.directory->Keep();
  definition.clear_pipeline();
  job->summary_ = definition;  // A copy, since clearing frees nothing.
  return job;
}

absl::StatusOr<std::vector<std::unique_ptr<StoredJob>>> StoredJob::LoadAll(
    const StateDirectory& state) {
  std::vector<std::unique_ptr<StoredJob>> jobs;
  absl::Status status;
  const auto load = [&](std::string_view key, std::string_view value) {
    const std::string_view id = key.substr(0, key.find('/'));
    if (jobs.empty() || jobs.back()->id_ != id) {
      jobs.push_back(std::unique_ptr<StoredJob>(new StoredJob(state, std::string(id))));
    }
    status = jobs.back()->Load(key.substr(key.find('/') + 1), value);
    return status.ok();
  };
  JOIST_RETURN_IF_ERROR(state.database().ScanPrefix(kJobsPrefix, load));
  JOIST_RETURN_IF_ERROR(status);

  std::set<fs::path> in_use;
  for (const std::unique_ptr<StoredJob>& job : jobs) {
    if (job->summary_.directory().empty()) return Damaged(state, job->Key(kDefinitionKey));
    if (job->record_.state() == job_pb::JobState::UNSPECIFIED) {
      return Damaged(state, job->Key(kRecordKey));
    }
    if (!job->has_progress()) continue;
    in_use.insert({state.jobs() / job->summary_.directory(), job->progress_directory()});
  }
  state.Sweep(in_use);
  std::sort(jobs.begin(), jobs.end(), [](const auto& a, const auto& b) {
    return a->summary_.submitted_at() < b->summary_.submitted_at();
  });
  return jobs;
}

absl::Status StoredJob::Load(std::string_view key, std::string_view value) {
  if (stored_pb::JobDefinition definition; key == kDefinitionKey && Parse(value, definition)) {
    definition.clear_pipeline();
    summary_ = definition;
    return absl::OkStatus();
  }
  if (key == kRecordKey && Parse(value, record_)) return absl::OkStatus();

  stored_pb::JournalEntry entry;
  int64_t position = 0;
  if (!key.starts_with(kJournalPrefix) || !Parse(value, entry) ||
      !absl::SimpleAtoi(ToAbsl(key.substr(kJournalPrefix.size())), &position)) {
    return Damaged(state_, Key(key));
  }
  using enum Journal::Author;
  loaded_journal_[position] = {entry.is_from_worker() ? kWorker : kRunner, entry.content()};
  saved_positions_.insert(position);
  return absl::OkStatus();
}

absl::StatusOr<stored_pb::JobDefinition> StoredJob::ReadDefinition() const {
  const std::string key = Key(kDefinitionKey);
  JOIST_ASSIGN_OR_RETURN(const std::optional<std::string> bytes, state_.database().Get(key));
  stored_pb::JobDefinition definition;
  if (!bytes || !Parse(*bytes, definition)) return Damaged(state_, key);
  return definition;
}

stored_pb::JobRecord StoredJob::record() const {
  const absl::MutexLock lock(&mutex_);
  return record_;
}

bool StoredJob::has_progress() const {
  const absl::MutexLock lock(&mutex_);
  return !record_.progress().empty();
}

Journal::Entries StoredJob::TakeJournal() {
  const absl::MutexLock lock(&mutex_);
  return std::exchange(loaded_journal_, {});
}

fs::path StoredJob::progress_directory() const { return state_.progress() / record().progress(); }

Durability StoredJob::MakeDurability(Productions productions) const {
  return {&state_.database(), ProgressPrefix(record().progress()), productions};
}

void StoredJob::Request(JobState state) {
  const absl::MutexLock lock(&mutex_);
  if (IsFinal(record_.state())) return;
  record_.set_state(state);
  is_record_saved_ = false;
}

void StoredJob::SetDraining(bool is_draining) {
  const absl::MutexLock lock(&mutex_);
  record_.set_is_draining(is_draining);
  is_record_saved_ = false;
}

void StoredJob::End(JobState state, job_pb::MetricResults metrics) {
  {
    const absl::MutexLock lock(&mutex_);
    record_.set_state(state);
    *record_.mutable_final_metrics() = std::move(metrics);
    is_record_saved_ = false;
  }
  if (state != job_pb::JobState::FAILED) DiscardProgress();
}

void StoredJob::DiscardProgress() {
  const absl::MutexLock lock(&mutex_);
  if (record_.progress().empty()) return;
  discarded_progress_ = std::exchange(*record_.mutable_progress(), "");
  prefixes_to_erase_.push_back(ProgressPrefix(discarded_progress_));
  is_record_saved_ = false;
}

absl::Status StoredJob::Save(const Journal& journal) {
  const absl::MutexLock lock(&mutex_);
  if (is_erased_) return absl::OkStatus();
  JOIST_RETURN_IF_ERROR(WriteChanges(journal));
  return record_.progress().empty() && has_files_ ? RemoveFiles() : absl::OkStatus();
}

absl::Status StoredJob::Erase() {
  const absl::MutexLock lock(&mutex_);
  is_erased_ = true;
  prefixes_to_erase_.push_back(Key(""));
  JOIST_RETURN_IF_ERROR(state_.database().Write({.erased_prefixes = prefixes_to_erase_}));
  return has_files_ ? RemoveFiles() : absl::OkStatus();
}

std::string StoredJob::Key(std::string_view rest) const {
  return Format("{}{}/{}", kJobsPrefix, id_, rest);
}

absl::Status StoredJob::WriteChanges(const Journal& journal) {
  DatabaseBatch batch{.erased_prefixes = prefixes_to_erase_};
  if (!is_record_saved_) batch.writes.push_back({Key(kRecordKey), record_.SerializeAsString()});
  const Journal::Changes changes = journal.ChangesSince(saved_positions_);
  for (const int64_t position : changes.dropped)
    batch.writes.push_back({Key(JournalKey(position))});
  for (const auto& [position, entry] : changes.added) {
    batch.writes.push_back({Key(JournalKey(position)), Serialize(entry)});
  }
  if (batch.writes.empty()) return absl::OkStatus();
  JOIST_RETURN_IF_ERROR(state_.database().Write(batch));

  is_record_saved_ = true;
  prefixes_to_erase_.clear();
  for (const int64_t position : changes.dropped) saved_positions_.erase(position);
  for (const auto& [position, entry] : changes.added) saved_positions_.insert(position);
  return absl::OkStatus();
}

absl::Status StoredJob::RemoveFiles() {
  has_files_ = false;
  std::error_code ignored;  // The next start sweeps what remains.
  fs::remove_all(state_.jobs() / summary_.directory(), ignored);
  if (!discarded_progress_.empty())
    fs::remove_all(state_.progress() / discarded_progress_, ignored);
  const auto& directories = record_.temporary_directories();
  if (directories.empty()) return absl::OkStatus();
  absl::Status status = RemoveTemporaryDirectories({directories.begin(), directories.end()});

  // Another run of the same pipeline uses the same ones, so a later start must leave them alone.
  record_.clear_temporary_directories();
  if (!is_erased_) {
    status.Update(
        state_.database().Write({.writes = {{Key(kRecordKey), record_.SerializeAsString()}}}));
  }
  return status;
}

}  // namespace joist::internal
