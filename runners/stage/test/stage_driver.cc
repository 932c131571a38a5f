#include "stage_driver.h"

#include <algorithm>
#include <tuple>

#include "joist/model/layout.h"
#include "joist/model/urns.h"
#include "joist/model/wire.h"
#include "joist/stage/memory_store.h"
#include "storage/block_builder.h"

namespace joist::internal::kernel_test {

std::ostream& operator<<(std::ostream& out, const Value& value) {
  out << value.key << '=' << value.value << '@' << value.time.millis();
  for (const IntervalWindow& window : value.windows) {
    out << " [" << window.start.millis() << ", " << window.end.millis() << ')';
  }
  return out;
}

ValueCoders GlobalCoders() {
  const CoderSpec bytes{urn::kBytesCoder};
  return {{urn::kKvCoder, "", {bytes, bytes}}, {urn::kGlobalWindowCoder}};
}

ValueCoders IntervalCoders() { return {GlobalCoders().element, {urn::kIntervalWindowCoder}}; }

std::string EncodeBytes(std::string_view bytes) {
  ByteWriter out;
  out.PutBytes(bytes);
  return out.Release();
}

std::string EncodeValues(const std::vector<Value>& values) {
  ByteWriter out;
  for (const Value& value : values) {
    PutTimestamp(out, value.time);
    out.PutBigEndian(static_cast<uint32_t>(std::max<size_t>(value.windows.size(), 1)));
    for (const IntervalWindow& window : value.windows) PutIntervalWindow(out, window);
    PutPane(out, value.pane);
    out.PutBytes(value.key);
    out.PutBytes(value.value);
  }
  return out.Release();
}

Value DecodeHeader(ByteReader& in, bool is_global) {
  Value value{.time = GetTimestamp(in)};
  ReadIterable(in, [&] {
    if (!is_global) value.windows.push_back(GetIntervalWindow(in));
  });
  value.pane = GetPane(in);
  return value;
}

std::vector<Value> DecodeValues(std::string_view bytes, bool is_global) {
  std::vector<Value> values;
  ByteReader in(bytes);
  while (!in.done()) {
    Value& value = values.emplace_back(DecodeHeader(in, is_global));
    value.key = in.GetBytes();
    value.value = in.GetBytes();
  }
  REQUIRE(in.ok());
  return values;
}

std::vector<Value> Sorted(std::vector<Value> values) {
  std::sort(values.begin(), values.end(), [](const Value& a, const Value& b) {
    return std::tie(a.key, a.value, a.windows) < std::tie(b.key, b.value, b.windows);
  });
  return values;
}

class CountingStore::Parts final : public StoredParts {
 public:
  Parts(CountingStore& store, std::vector<std::string> parts)
      : store_(store), id_(store.by_id_.size()), parts_(std::move(parts)) {
    for (const std::string& part : parts_) bytes_ += part.size();
    Counts& counts = store_.counts;
    counts.stored_bytes += bytes_;
    counts.written_bytes += bytes_;
    counts.largest_put = std::max(counts.largest_put, bytes_);
  }
  ~Parts() override { store_.counts.stored_bytes -= bytes_; }

  uint64_t id() const override { return id_; }
  size_t part_count() const override { return parts_.size(); }
  size_t part_size(size_t part) const override { return parts_.at(part).size(); }

  // Returns a copy, as a spilled block does, so that a view that outlives its pin is a fault.
  absl::StatusOr<PinnedBytes> Read(size_t part) const override {
    if (!store_.read_status.ok()) return store_.read_status;
    Counts* const counts = &store_.counts;
    const std::shared_ptr<std::string> copy(new std::string(parts_.at(part)),
                                            [counts](std::string* bytes) {
                                              counts->pinned_bytes -= bytes->size();
                                              bytes->assign(bytes->size(), '?');
                                              delete bytes;
                                            });
    ++counts->reads;
    counts->pinned_bytes += copy->size();
    counts->most_pinned_bytes = std::max(counts->most_pinned_bytes, counts->pinned_bytes);
    return PinnedBytes{*copy, copy};
  }

 private:
  CountingStore& store_;
  uint64_t id_;
  std::vector<std::string> parts_;
  size_t bytes_ = 0;
};

absl::StatusOr<std::shared_ptr<const StoredParts>> CountingStore::Put(
    std::vector<std::string> parts) {
  if (!put_status.ok()) return put_status;
  auto stored = std::make_shared<const Parts>(*this, std::move(parts));
  by_id_.push_back(stored);
  return stored;
}

std::shared_ptr<const StoredParts> CountingStore::Find(uint64_t id) const {
  return id < by_id_.size() ? by_id_[id].lock() : nullptr;
}

absl::StatusOr<std::string> ScriptedSdk::Call(const SdkProgram& /*program*/, std::string values) {
  std::string reply;
  ByteReader in(values);
  while (!in.done()) {
    ByteWriter out;
    PutWindowedHeader(out, DecodeHeader(in, /*is_global=*/true).time, {}, PaneInfo());
    out.PutBytes(in.GetBytes());
    answer(in, out);
    reply.insert(0, out.view());  // No order is promised.
  }
  REQUIRE(in.ok());
  return reply;
}

Plan TwoStagePlan(Stage::Kind kind, const ValueCoders& coders) {
  Plan plan{.key_groups = 8};
  plan.stages.push_back({.id = 0,
                         .kind = kind,
                         .name = "Work",
                         .input = coders,
                         .program = SdkProgram(),
                         .outputs = {{"Work.out", coders, {{.stage = 1}}}}});
  plan.stages.push_back({.id = 1, .name = "Sink", .input = coders});
  return plan;
}

std::string ReadAll(Transaction& transaction) {
  std::string bytes;
  while (const std::optional<InputChunk> chunk = Must(transaction.NextInput())) {
    if (!chunk->timer_endpoint) bytes += chunk->bytes;
  }
  return bytes;
}

std::string ReadState(Transaction& transaction, StateRequest request) {
  std::string data;
  do {
    const StatePage page = Must(transaction.OnState(request));
    data += page.data;
    request.continuation = page.continuation;
  } while (!request.continuation.empty());
  return data;
}

StageDriver::StageDriver(Plan plan, const KernelOptions& options, size_t working_bytes)
    : plan(std::move(plan)),
      blocks(working_bytes),
      watermarks(this->plan.stages[0].outputs.size(), Timestamp::Min()),
      state_(MakeMemoryStore(this->plan.key_groups)),
      kernel_(Must(MakeKernel(this->plan, 0, *state_, blocks, options))) {}

void StageDriver::Send(Event event) {
  for (Action& action : Must(kernel_->Handle(std::move(event)))) {
    if (auto* run = std::get_if<action::RunBundle>(&action)) {
      started_ = std::move(run->bundle);
    } else if (auto* emit = std::get_if<action::Emit>(&action)) {
      emitted.push_back(std::move(*emit));
    } else if (const auto* advance = std::get_if<action::AdvanceWatermark>(&action)) {
      REQUIRE(advance->watermark > watermarks.at(advance->output));
      watermarks[advance->output] = advance->watermark;
    } else if (const auto* wake = std::get_if<action::WakeAt>(&action)) {
      wake_at = wake->time;
    } else {
      test_clock += std::get<action::AdvanceTestClock>(action).by;
    }
  }
}

void StageDriver::Feed(const std::vector<Value>& values, std::optional<size_t> side_input) {
  const Stage& stage = plan.stages[0];
  const WindowedValueLayout layout = Must(
      WindowedValueLayout::For(side_input ? stage.side_inputs[*side_input].coders : stage.input));
  BlockBuilder builder(ShapeFor(plan, {0, side_input}), plan.key_groups);
  const std::string bytes = EncodeValues(values);
  WindowedValueView view;
  for (ByteReader in(bytes); !in.done(); builder.Add(view)) layout.Read(in, view);
  Send(event::BlockArrived{side_input, Must(builder.Build(blocks))});
}

void StageDriver::AdvanceTo(Timestamp watermark, std::optional<size_t> side_input) {
  Send(event::WatermarkAdvanced{side_input, watermark});
}

std::shared_ptr<Bundle> StageDriver::TakeBundle() {
  const bool has_ready_work = kernel_->has_ready_work();
  Send(event::SlotsOffered{.slots = 1});
  REQUIRE(has_ready_work == (started_ != nullptr));
  return std::exchange(started_, nullptr);
}

void StageDriver::Commit(const CommitRecord& record) {
  metrics.Add(record.metrics);
  Send(event::Committed{Must(DecodeCommitRecord(EncodeCommitRecord(record),
                                                [&](uint64_t id) { return blocks.Find(id); }))});
}

void StageDriver::RunAll(const std::function<void(Transaction&)>& process) {
  while (const std::shared_ptr<Bundle> bundle = TakeBundle()) {
    const std::unique_ptr<Transaction> transaction = Begin(*bundle);
    if (bundle->runs_program()) process(*transaction);
    Commit(Must(transaction->Finish({})));
  }
}

std::vector<Value> StageDriver::Drain() {
  std::string bytes;
  RunAll([&](Transaction& transaction) { bytes += ReadAll(transaction); });
  return DecodeValues(bytes, is_global());
}

std::string ContentOf(const Block& block) {
  std::string bytes;
  for (size_t part = 0; part < block.counts.size(); ++part) {
    bytes += Must(block.data->Read(part)).bytes;
  }
  return bytes;
}

}  // namespace joist::internal::kernel_test
