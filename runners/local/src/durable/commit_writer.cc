#include "durable/commit_writer.h"

#include <utility>

#include "joist/model/status.h"

namespace joist::internal {
namespace {

// How long a change that nothing waits for may stay in memory alone.
constexpr Duration kPatience{100};

}  // namespace

CommitWriter::CommitWriter(EventLoop& loop, Database& database, JobBooks& books,
                           SpillingStore& blocks,
                           std::function<void(const absl::Status&)> on_change)
    : loop_(loop),
      database_(database),
      books_(books),
      blocks_(blocks),
      on_change_(std::move(on_change)),
      patience_(loop) {}

void CommitWriter::Add(std::shared_ptr<const StateWrites> writes) {
  for (const auto& [key, value] : writes->writes) {
    open_.bytes += sizeof(StoreWrite) + key.size() + (value ? value->size() : 0);
  }
  open_.state.push_back(std::move(writes));
}

void CommitWriter::WhenDurable(Haste haste, Callback callback) {
  if (is_abandoned_) {
    callback(false);
    return;
  }
  open_.callbacks.push_back(std::move(callback));
  if (haste == Haste::kNow) open_.is_due = true;
}

bool CommitWriter::is_behind() const { return open_.bytes > blocks_.working_bytes(); }

bool CommitWriter::has_work() const {
  return books_.has_changes() || !open_.state.empty() || !open_.callbacks.empty() ||
         open_.bytes > 0;
}

bool CommitWriter::CheckIfDue() {
  if (is_abandoned_ || !has_work()) return false;
  if (open_.is_due || open_.bytes > blocks_.working_bytes() / 2) return !writing_;
  if (!patience_.is_set()) {
    patience_.Start(kPatience, [this] {
      Hurry();
      on_change_(absl::OkStatus());
    });
  }
  return false;
}

void CommitWriter::StartWrite() {
  patience_.Stop();
  writing_ = std::make_unique<Batch>(std::exchange(open_, {}));
  writing_->books = books_.TakeChanges();
  loop_.Offload([this, &batch = *writing_] { return Write(batch); },
                [this](const absl::Status& status) { OnWritten(status); });
}

// Runs outside the loop. Files come first, since the rows refer to them.
absl::Status CommitWriter::Write(Batch& batch) const {
  const StoredData& added = batch.books.added;
  JOIST_ASSIGN_OR_RETURN(std::vector<std::string> records, blocks_.Preserve(added));
  DatabaseBatch rows{.writes = std::move(batch.books.writes)};
  for (size_t i = 0; i < added.size(); ++i) {
    rows.writes.push_back({books_.RowOf(*added[i]), std::move(records[i])});
  }
  for (const auto& group : batch.state) {
    for (const auto& [key, value] : group->writes)
      rows.writes.push_back({group->prefix + key, value});
  }
  if (!rows.writes.empty()) JOIST_RETURN_IF_ERROR(database_.Write(rows));
  batch.books.released.clear();  // Removing a file may block.
  return absl::OkStatus();
}

void CommitWriter::OnWritten(const absl::Status& status) {
  std::vector<Callback> callbacks = std::move(writing_->callbacks);
  if (!status.ok()) failed_ = std::move(writing_);
  writing_.reset();
  for (Callback& callback : callbacks) callback(status.ok());
  if (!status.ok()) Abandon();
  on_change_(status);
}

void CommitWriter::Abandon() {
  is_abandoned_ = true;
  patience_.Stop();
  for (Callback& callback : std::exchange(open_.callbacks, {})) callback(false);
}

}  // namespace joist::internal
