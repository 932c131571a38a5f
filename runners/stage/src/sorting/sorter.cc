#include "sorting/sorter.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <tuple>
#include <utility>

#include "joist/model/key_group.h"
#include "joist/model/status.h"
#include "storage/pages.h"

namespace joist::internal {
namespace {

// Keeps a table within its limit, even with a last segment that is nearly as large.
constexpr size_t kMostBudgetBytes = size_t{1} << 30;

// A merge holds one page of each run, so this is about how many it can take.
constexpr size_t kPagesPerBudget = 256;
constexpr size_t kLeastPageBytes = 128;
constexpr size_t kMostPageBytes = size_t{256} << 10;

class MergeCursor final : public SegmentCursor {
 public:
  explicit MergeCursor(std::span<const std::vector<Page>> runs) : runs_(runs.begin(), runs.end()) {
    for (size_t run = 0; run < runs_.size(); ++run) Advance(run);
  }

  const Segment* Next() override {
    if (last_run_) Advance(*std::exchange(last_run_, std::nullopt));
    if (heap_.empty() || !status_.ok()) return nullptr;
    std::pop_heap(heap_.begin(), heap_.end(), ComesAfter());
    const Head head = heap_.back();
    heap_.pop_back();
    last_run_ = head.run;
    return head.segment;
  }

 private:
  struct Head {
    uint64_t hash = 0;
    const Segment* segment = nullptr;
    size_t run = 0;
  };

  struct ComesAfter {
    bool operator()(const Head& a, const Head& b) const {
      return std::tie(a.hash, a.segment->key, a.segment->subkey, a.run) >
             std::tie(b.hash, b.segment->key, b.segment->subkey, b.run);
    }
  };

  void Advance(size_t run) {
    if (const Segment* segment = runs_[run].Next()) {
      heap_.push_back({HashKey(segment->key), segment, run});
      std::push_heap(heap_.begin(), heap_.end(), ComesAfter());
    } else {
      status_.Update(runs_[run].status());
    }
  }

  std::vector<RunCursor> runs_;
  std::vector<Head> heap_;
  std::optional<size_t> last_run_;  // Whose segment the caller is looking at.
};

size_t LargestPage(const std::vector<Page>& run) {
  size_t largest = 0;
  for (const Page& page : run) largest = std::max(largest, page.size());
  return largest;
}

}  // namespace

Sorter::Sorter(BlockStore& blocks, size_t budget_bytes, Windowing::OutputTime rule)
    : blocks_(blocks),
      budget_bytes_(std::min(budget_bytes, kMostBudgetBytes)),
      page_bytes_(std::clamp(budget_bytes / kPagesPerBudget, kLeastPageBytes, kMostPageBytes)),
      rule_(rule) {}

absl::Status Sorter::Finish(SegmentTable::KeyOrder order) {
  if (runs_.empty()) {
    table_->Sort(order);
    return absl::OkStatus();
  }
  JOIST_RETURN_IF_ERROR(Spill());
  table_.reset();
  while (MergeWidth(0) < runs_.size()) JOIST_RETURN_IF_ERROR(MergePass());
  return absl::OkStatus();
}

std::unique_ptr<SegmentCursor> Sorter::NewCursor() const {
  if (table_) return table_->NewCursor(rule_, page_bytes_);
  return std::make_unique<MergeCursor>(runs_);
}

absl::Status Sorter::Spill() {
  if (table_->empty()) return absl::OkStatus();
  table_->Sort(SegmentTable::KeyOrder::kByHash);
  JOIST_ASSIGN_OR_RETURN(Run run, WriteRun(*table_->NewCursor(rule_, page_bytes_)));
  runs_.push_back(std::move(run));
  table_->Clear();
  return absl::OkStatus();
}

absl::Status Sorter::SpillAlone(const Segment& segment) {
  JOIST_RETURN_IF_ERROR(Spill());
  PageWriter writer(blocks_, page_bytes_, budget_bytes_);
  PutSegment(writer.page(), segment);
  JOIST_ASSIGN_OR_RETURN(runs_.emplace_back(), writer.Finish());
  return absl::OkStatus();
}

absl::StatusOr<Sorter::Run> Sorter::WriteRun(SegmentCursor& cursor) const {
  PageWriter writer(blocks_, page_bytes_, budget_bytes_ / 8);
  while (const Segment* segment = cursor.Next()) {
    PutSegment(writer.page(), *segment);
    JOIST_RETURN_IF_ERROR(writer.EndRecord());
  }
  JOIST_RETURN_IF_ERROR(cursor.status());
  return writer.Finish();
}

size_t Sorter::MergeWidth(size_t first) const {
  size_t width = 0;
  for (size_t bytes = 0; first + width < runs_.size(); ++width) {
    bytes += LargestPage(runs_[first + width]);
    if (bytes > budget_bytes_ && width >= 2) break;
  }
  return width;
}

absl::Status Sorter::MergePass() {
  std::vector<Run> merged;
  for (size_t first = 0; first < runs_.size();) {
    const std::span<Run> inputs = std::span(runs_).subspan(first, MergeWidth(first));
    first += inputs.size();
    if (inputs.size() == 1) {
      merged.push_back(std::move(inputs.front()));
      continue;
    }
    MergeCursor cursor(inputs);
    JOIST_ASSIGN_OR_RETURN(merged.emplace_back(), WriteRun(cursor));
    for (Run& input : inputs) input.clear();
  }
  runs_ = std::move(merged);
  return absl::OkStatus();
}

}  // namespace joist::internal
