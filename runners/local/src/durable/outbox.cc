#include "durable/outbox.h"

#include <algorithm>
#include <tuple>
#include <variant>

#include "joist/model/status.h"
#include "joist/stage/record_codec.h"

namespace joist::internal {
namespace {

struct UndeliveredBlock {
  uint64_t serial = 0;
  StageNumber stage = 0;
  std::optional<size_t> side_input;
  Block block;
};

auto Fields(SameStruct<UndeliveredBlock> auto& entry) {
  return std::tie(entry.serial, entry.stage, entry.side_input, entry.block);
}

}  // namespace

absl::Status Outbox::Restore() {
  for (const BookEntry& entry : books_.Inherited(JobKey(JobBook::kOutbox))) {
    JOIST_ASSIGN_OR_RETURN(UndeliveredBlock stored, FromBookEntry<UndeliveredBlock>(entry));
    const auto stage = std::find(numbers_.begin(), numbers_.end(), stored.stage);
    if (stage == numbers_.end()) {
      return absl::FailedPreconditionError(
          "there is input for a stage that this pipeline does not have");
    }
    held_.push_back({{stage - numbers_.begin(),
                      event::BlockArrived{stored.side_input, std::move(stored.block)}},
                     stored.serial});
    last_serial_ = stored.serial;
  }
  durable_count_ = held_.size();
  return absl::OkStatus();
}

void Outbox::Hold(StageId stage, Event event) {
  std::optional<uint64_t> serial;
  if (const auto* arrival = std::get_if<event::BlockArrived>(&event)) {
    const UndeliveredBlock entry{++last_serial_, numbers_[stage], arrival->side_input,
                                 arrival->block};
    books_.Put(JobKey(JobBook::kOutbox, entry.serial), ToBookEntry(entry));
    serial = entry.serial;
  }
  held_.push_back({{stage, std::move(event)}, serial});
  writer_.WhenDurable(CommitWriter::Haste::kNow, [this](bool is_durable) {
    if (is_durable) ++durable_count_;
  });
}

std::vector<AddressedEvent> Outbox::TakeDurable() {
  std::vector<AddressedEvent> events;
  for (; durable_count_ > 0; --durable_count_, held_.pop_front()) {
    Held& held = held_.front();
    if (held.serial) books_.Erase(JobKey(JobBook::kOutbox, *held.serial));
    events.push_back(std::move(held.event));
  }
  return events;
}

}  // namespace joist::internal
