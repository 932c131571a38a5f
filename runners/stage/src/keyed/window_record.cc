#include "keyed/window_record.h"

#include <string>
#include <utility>

#include "joist/model/wire.h"
#include "keyed/store_key.h"

namespace joist::internal {
namespace {

constexpr char kOpen = 0;  // A record's first byte.
constexpr char kClosed = 1;

std::string BufferPrefix(uint64_t number) {
  return StoreKey(Table::kValues).Number(number).Build();
}

std::string RecordKey(std::string_view address) {
  return StoreKey(Table::kWindows).Raw(address).Build();
}

void PutCount(ByteWriter& out, int64_t count) { out.PutVarint(static_cast<uint64_t>(count)); }
int64_t GetCount(ByteReader& in) { return static_cast<int64_t>(in.GetVarint()); }

std::string Encode(const WindowRecord& record, const KeyGroupSchedule& schedule) {
  ByteWriter out;
  out.PutByte(record.is_closed ? kClosed : kOpen);
  out.PutVarint(record.values.number());
  PutCount(out, record.values.count());
  PutCount(out, record.new_values);
  PutCount(out, record.panes);
  PutCount(out, record.non_speculative_panes);
  PutTimestamp(out, record.element_hold);
  PutTimestamp(out, record.window_hold);
  PutTimestamp(out, schedule.event_time);
  PutTimestamp(out, schedule.processing_time);
  PutTimestamp(out, schedule.hold);
  for (const TriggerProgress& progress : record.trigger) {
    out.PutByte(progress.is_finished ? 1 : 0);
    out.PutByte(progress.is_past_end ? 1 : 0);
    PutCount(out, progress.count);
    PutTimestamp(out, progress.deadline);
  }
  return std::string(out.view());
}

WindowRecord Decode(ByteReader& in) {
  WindowRecord record;
  record.is_closed = in.GetByte() == kClosed;
  const uint64_t buffer = in.GetVarint();
  record.values = ValueBuffer(buffer, GetCount(in));
  record.new_values = GetCount(in);
  record.panes = GetCount(in);
  record.non_speculative_panes = GetCount(in);
  record.element_hold = GetTimestamp(in);
  record.window_hold = GetTimestamp(in);
  record.schedule.event_time = GetTimestamp(in);
  record.schedule.processing_time = GetTimestamp(in);
  record.schedule.hold = GetTimestamp(in);
  while (!in.done()) {
    TriggerProgress& progress = record.trigger.emplace_back();
    progress.is_finished = in.GetByte() != 0;
    progress.is_past_end = in.GetByte() != 0;
    progress.count = GetCount(in);
    progress.deadline = GetTimestamp(in);
  }
  return record;
}

void Reschedule(KeyGroupState& state, std::string_view address, const KeyGroupSchedule& from,
                const KeyGroupSchedule& to) {
  state.MoveInIndex(Table::kEventTime, from.event_time, to.event_time, address);
  state.MoveInIndex(Table::kProcessingTime, from.processing_time, to.processing_time, address);
  state.MoveInIndex(Table::kHolds, from.hold, to.hold, address);
}

}  // namespace

void ValueBuffer::Append(KeyGroupState& state, std::string values, int64_t count) {
  if (count == 0) return;
  const uint64_t number = state.NextNumber();
  if (count_ == 0) number_ = number;
  state.PutNew(StoreKey(Table::kValues).Number(number_).Number(number).Build(), std::move(values));
  count_ += count;
}

void ValueBuffer::Absorb(KeyGroupState& state, ValueBuffer other) {
  if (other.count_ > count_) std::swap(*this, other);
  ByteWriter moved;
  other.CopyTo(state, moved);
  Append(state, moved.Release(), other.count_);
  other.Clear(state);
}

void ValueBuffer::CopyTo(KeyGroupState& state, ByteWriter& out) const {
  if (count_ == 0) return;
  state.Scan(BufferPrefix(number_), BufferPrefix(number_ + 1),
             [&](std::string_view, std::string_view values) {
               out.PutRaw(values);
               return true;
             });
}

void ValueBuffer::Clear(KeyGroupState& state) {
  if (count_ != 0) state.EraseRange(BufferPrefix(number_), BufferPrefix(number_ + 1));
  *this = {};
}

std::optional<WindowRecord> LoadWindow(KeyGroupState& state, std::string_view address) {
  const std::optional<std::string> stored = state.Get(RecordKey(address));
  if (!stored) return std::nullopt;
  ByteReader in(*stored);
  WindowRecord record = Decode(in);
  if (in.ok()) return record;
  state.FailAsDamaged();
  return std::nullopt;
}

void SaveWindow(KeyGroupState& state, std::string_view address, const WindowRecord& record,
                const KeyGroupSchedule& schedule) {
  Reschedule(state, address, record.schedule, schedule);
  state.Put(RecordKey(address), Encode(record, schedule));
}

void EraseWindow(KeyGroupState& state, std::string_view address, const WindowRecord& record) {
  Reschedule(state, address, record.schedule, {});
  state.Erase(RecordKey(address));
}

void VisitOpenWindows(KeyGroupState& state, std::string_view key, std::string_view first,
                      const std::function<bool(std::string_view window)>& visit) {
  const std::string prefix = StoreKey(Table::kWindows).Bytes(key).Build();
  state.Scan(prefix + std::string(first), KeyAfterPrefix(prefix),
             [&](std::string_view stored_key, std::string_view record) {
               return !record.starts_with(kOpen) || visit(stored_key.substr(prefix.size()));
             });
}

}  // namespace joist::internal
