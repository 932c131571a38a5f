#include <algorithm>
#include <deque>
#include <string>
#include <tuple>
#include <utility>

#include "durable/commit_writer.h"
#include "durable/job_books.h"
#include "durable/job_keys.h"
#include "durable/outbox.h"
#include "durable/stage_numbers.h"
#include "durable/stored_state.h"
#include "durable/stored_statistics.h"
#include "job_store.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "joist/stage/record_codec.h"

namespace joist::internal {
namespace {

// What decides the form of a job's blocks and state.
struct JobShape {
  friend bool operator==(const JobShape&, const JobShape&) = default;

  int key_groups = 0;
  bool is_batch = false;
};

auto Fields(SameStruct<JobShape> auto& shape) { return std::tie(shape.key_groups, shape.is_batch); }

std::string Describe(const JobShape& shape) {
  return Format("{} with {} key groups", shape.is_batch ? "a batch" : "a stream", shape.key_groups);
}

// One kernel's part of the job's books.
class KernelBooks final : public BookStore {
 public:
  KernelBooks(JobBooks& books, StageNumber stage)
      : books_(books), prefix_(JobKey(JobBook::kKernel, stage)) {}

  void Put(std::string_view key, BookEntry entry) override {
    books_.Put(Whole(key), std::move(entry));
  }
  void Erase(std::string_view key) override { books_.Erase(Whole(key)); }
  std::vector<BookEntry> Inherited(std::string_view prefix) const override {
    return books_.Inherited(Whole(prefix));
  }

 private:
  std::string Whole(std::string_view key) const { return prefix_ + std::string(key); }

  JobBooks& books_;
  const std::string prefix_;
};

class DurableStore final : public JobStore {
 public:
  DurableStore(const Plan& plan, Mode mode, Durability durability, DurableStoreContext context)
      : plan_(plan),
        shape_{plan.key_groups, mode == Mode::kBatch},
        durability_(std::move(durability)),
        context_(std::move(context)),
        books_(durability_.prefix),
        writer_(context_.loop, *durability_.database, books_, context_.blocks, context_.on_change),
        outbox_(books_, writer_, numbers_),
        statistics_(context_.ledger, books_, writer_, numbers_) {}

  // The blocks that are left are those that the database refers to.
  ~DurableStore() override { context_.blocks.set_keeps_files(true); }

  absl::Status Load() override {
    context_.blocks.set_keeps_files(true);
    if (const absl::Status status = Restore(); !status.ok()) {
      return {status.code(),
              Format("Cannot resume the job from its stored state: {}", status.message())};
    }
    context_.blocks.set_keeps_files(false);
    return absl::OkStatus();
  }

  std::unique_ptr<OrderedStore> OpenState(StageId stage) override {
    const int key_groups = plan_.stages[stage].is_keyed() ? plan_.key_groups : 0;
    return OpenStoredState(*durability_.database, StatePrefix(numbers_[stage]), key_groups,
                           context_.memory, writer_);
  }
  BookStore* BooksOf(StageId stage) override { return &kernel_books_[stage]; }

  std::optional<Timestamp> test_clock() const override { return test_clock_; }
  void RecordTestClock(Timestamp now) override {
    books_.Put(JobKey(JobBook::kTestClock), ToBookEntry(now));
  }

  void RecordCommit(StageId stage, const MetricSet& metrics) override {
    context_.ledger.RecordCommit(stage);
    statistics_.RecordMetrics(stage, metrics);
  }

  void RecordBlock(StageId from, const Destination& to, const Block& block) override {
    writer_.NoteBytes(context_.ledger.RecordBlock(from, to, block));
    statistics_.NoteCounts(to.stage);
  }

  void RecordWatermark(StageId stage, Timestamp watermark) override {
    statistics_.RecordWatermark(stage, watermark);
  }

  bool HoldsBackInputOf(StageId stage) const override {
    return durability_.productions == Productions::kStrong ||
           plan_.stages[stage].needs_stable_input;
  }
  void HoldBack(StageId stage, Event event) override { outbox_.Hold(stage, std::move(event)); }
  bool is_holding_back() const override { return !outbox_.empty(); }
  std::vector<AddressedEvent> TakeReleased() override { return outbox_.TakeDurable(); }

  void AwaitDurable(std::function<void(bool)> then) override {
    writer_.WhenDurable(CommitWriter::Haste::kNow, std::move(then));
  }

  bool is_behind() const override { return writer_.is_behind(); }

  void Review() override {
    if (!writer_.CheckIfDue()) return;
    statistics_.Save();
    writer_.StartWrite();
  }

  void Close(bool saves_rest) override {
    if (saves_rest) {
      writer_.Hurry();
    } else {
      writer_.Abandon();
    }
  }
  bool is_idle() const override { return writer_.is_idle(); }

 private:
  absl::Status Restore() {
    // A write that has failed may still turn up, with its files, until a later one succeeds.
    JOIST_RETURN_IF_ERROR(durability_.database->Write({.writes = {{.key = durability_.prefix}}}));
    JOIST_RETURN_IF_ERROR(books_.Load(*durability_.database, context_.blocks));
    JOIST_RETURN_IF_ERROR(CheckShape());
    JOIST_ASSIGN_OR_RETURN(StageNumbers numbers, NumberStages(plan_, books_));
    for (const NumberedStage& stage : numbers.absent) JOIST_RETURN_IF_ERROR(CheckIsSpent(stage));
    numbers_ = std::move(numbers.by_stage);
    for (const StageNumber number : numbers_) kernel_books_.emplace_back(books_, number);
    for (const BookEntry& entry : books_.Inherited(JobKey(JobBook::kTestClock))) {
      JOIST_ASSIGN_OR_RETURN(test_clock_, FromBookEntry<Timestamp>(entry));
    }
    JOIST_RETURN_IF_ERROR(statistics_.Restore());
    return outbox_.Restore();
  }

  absl::Status CheckShape() {
    for (const BookEntry& entry : books_.Inherited(JobKey(JobBook::kShape))) {
      JOIST_ASSIGN_OR_RETURN(const JobShape stored, FromBookEntry<JobShape>(entry));
      if (stored == shape_) continue;
      return absl::FailedPreconditionError(
          Format("it ran as {}, and would now run as {}", Describe(stored), Describe(shape_)));
    }
    books_.Put(JobKey(JobBook::kShape), ToBookEntry(shape_));
    return absl::OkStatus();
  }

  // A plan may lack a stage only if nothing is lost with it.
  absl::Status CheckIsSpent(const NumberedStage& stage) const {
    const std::vector<BookEntry> entries = books_.Inherited(JobKey(JobBook::kKernel, stage.number));
    bool has_data = std::any_of(entries.begin(), entries.end(),
                                [](const BookEntry& entry) { return !entry.data.empty(); });
    JOIST_RETURN_IF_ERROR(durability_.database->ScanPrefix(StatePrefix(stage.number),
                                                           [&](std::string_view, std::string_view) {
                                                             has_data = true;
                                                             return false;
                                                           }));
    if (!has_data) return absl::OkStatus();
    return absl::FailedPreconditionError(Format(
        "the {} has input or state left, and this pipeline does not have it", stage.stored_name));
  }

  std::string StatePrefix(StageNumber stage) const {
    return durability_.prefix + JobKey(JobRow::kState, stage);
  }

  const Plan& plan_;
  const JobShape shape_;
  const Durability durability_;
  const DurableStoreContext context_;
  std::vector<StageNumber> numbers_;  // By stage, as is the next.
  std::deque<KernelBooks> kernel_books_;
  std::optional<Timestamp> test_clock_;  // As an earlier run left it.

  JobBooks books_;
  CommitWriter writer_;
  Outbox outbox_;
  StoredStatistics statistics_;
};

}  // namespace

std::unique_ptr<JobStore> MakeDurableStore(const Plan& plan, Mode mode, Durability durability,
                                           DurableStoreContext context) {
  return std::make_unique<DurableStore>(plan, mode, std::move(durability), std::move(context));
}

}  // namespace joist::internal
