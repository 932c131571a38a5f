#include "side/side_gate.h"

#include <algorithm>
#include <utility>

#include "joist/model/status.h"
#include "side/window_mapping.h"
#include "storage/pages.h"

namespace joist::internal {

SideGate::SideGate(std::shared_ptr<const StageContext> context, WindowedValueLayout layout,
                   const SideInputs& sides)
    : context_(std::move(context)),
      layout_(std::move(layout)),
      sides_(sides),
      // With no side input, a block leaves with the event that brings it.
      kept_(context_->stage.side_inputs.empty() ? nullptr : context_->books, Book::kGatedBlocks) {}

absl::Status SideGate::Restore() {
  JOIST_ASSIGN_OR_RETURN(std::vector<Block> blocks, kept_.Resume());
  for (Block& block : blocks) {
    Count(block);
    arrived_.push_back(std::move(block));
  }
  return absl::OkStatus();
}

void SideGate::Add(Block block) {
  kept_.Add(block);
  Count(block);
  arrived_.push_back(std::move(block));
}

void SideGate::Release(MainInput& input) {
  const auto pass_on = [&](const Block& block) {
    Discount(block);
    input.Add(block);
  };
  if (std::exchange(checked_version_, sides_.version()) != sides_.version()) {
    std::vector<WaitingBlock> still_waiting;
    for (WaitingBlock& waiting : waiting_) {
      if (std::all_of(waiting.windows.begin(), waiting.windows.end(),
                      [&](const MappedWindow& window) { return sides_.IsReady(window); })) {
        pass_on(waiting.block);
      } else {
        still_waiting.push_back(std::move(waiting));
      }
    }
    waiting_ = std::move(still_waiting);
  }
  if (has_ready_work() && sides_.AwaitedByWindow().empty()) {
    for (const Block& block : arrived_) pass_on(block);
    arrived_.clear();
  }
}

Chore SideGate::Start() {
  uint64_t bytes = 0;
  do {
    bytes += BytesOf(arrived_.front());
    dividing_.push_back(std::move(arrived_.front()));
    arrived_.pop_front();
  } while (!arrived_.empty() && bytes < context_->memory.input);

  return [context = context_, layout = layout_, side_inputs = sides_.AwaitedByWindow(),
          cutoffs = sides_.cutoffs(),
          blocks = dividing_](SdkCaller& sdk) -> absl::StatusOr<CommitRecord> {
    JOIST_ASSIGN_OR_RETURN(CommitRecord record, DivideBySideWindows(*context, layout, side_inputs,
                                                                    cutoffs, blocks, sdk));
    for (const Block& block : blocks) {
      for (const Page& page : PagesOf(block)) {
        record.consumed.push_back(WholePart(block, page.part));
      }
    }
    return record;
  };
}

void SideGate::Commit(const CommitRecord& record) {
  for (const Block& block : dividing_) Discount(block);
  dividing_.clear();
  for (const WaitingBlock& waiting : record.waiting) {
    Count(waiting.block);
    kept_.Add(waiting_.emplace_back(waiting).block);
  }
  checked_version_.reset();
}

void SideGate::Count(const Block& block) {
  holds_.Add(block.min_timestamp);
  bytes_ += BytesOf(block);
}

void SideGate::Discount(const Block& block) {
  kept_.Erase(block);
  holds_.Release(block.min_timestamp);
  bytes_ -= BytesOf(block);
}

}  // namespace joist::internal
