#include <algorithm>
#include <utility>
#include <variant>

#include <absl/container/flat_hash_map.h>

#include "book_table.h"
#include "bundle/bundles.h"
#include "input/main_input.h"
#include "joist/model/format.h"
#include "joist/model/status.h"
#include "joist/model/urns.h"
#include "kernels.h"
#include "side/side_gate.h"
#include "side/side_inputs.h"

namespace joist::internal {
namespace {

// Main input passes through the gate to the books of its kind, which form the bundles.
class StageKernel final : public Kernel {
 public:
  StageKernel(std::shared_ptr<const StageContext> context, WindowedValueLayout layout,
              std::unique_ptr<MainInput> input)
      : context_(std::move(context)),
        stage_(context_->stage),
        sides_(context_),
        gate_(context_, std::move(layout), sides_),
        input_(std::move(input)),
        kept_watermark_(context_->books, Book::kOutputWatermark) {}

  // Returns whether there was an earlier kernel to go on from.
  absl::StatusOr<bool> Restore() {
    JOIST_ASSIGN_OR_RETURN(const std::vector<Timestamp> kept, kept_watermark_.Inherit());
    if (kept.empty()) {
      kept_watermark_.Put(output_watermark_);
      return false;
    }
    JOIST_RETURN_IF_ERROR(sides_.Restore());
    JOIST_RETURN_IF_ERROR(gate_.Restore());
    JOIST_RETURN_IF_ERROR(input_->Restore());
    AdvanceOutputs(kept.front());
    return true;
  }

  void EndInput() { upstream_watermark_ = Timestamp::Max(); }

  absl::StatusOr<std::vector<Action>> Handle(Event event) override {
    JOIST_RETURN_IF_ERROR(std::visit([this](auto& which) { return On(which); }, event));
    Settle();
    return std::exchange(actions_, {});
  }

  bool has_ready_work() const override {
    return sides_.has_ready_work() || gate_.has_ready_work() || CanRunInput();
  }

  bool is_done() const override {
    return output_watermark_ == Timestamp::Max() && running_.empty();
  }

  uint64_t backlog_bytes() const override { return gate_.bytes() + input_->backlog_bytes(); }

  std::string DescribeHold() const override {
    if (output_watermark_ == Timestamp::Max()) return Format("'{}' has finished", stage_.name);
    return Format("the watermark of '{}' is held at {} by {}", stage_.name,
                  DescribeTime(output_watermark_), DescribeCause());
  }

 private:
  enum class Owner : uint8_t { kSides, kGate, kInput };

  absl::Status On(event::BlockArrived& arrival) {
    JOIST_RETURN_IF_ERROR(CheckSideInput(arrival.side_input));
    if (arrival.side_input) {
      sides_.Add(*arrival.side_input, std::move(arrival.block));
      return absl::OkStatus();
    }
    if (upstream_watermark_ == Timestamp::Max()) {
      return absl::InternalError(Format("'{}' got a block after its input ended.", stage_.name));
    }
    if (stage_.is_keyed() && (arrival.block.encoding != Block::Encoding::kByKeyGroup ||
                              std::ssize(arrival.block.counts) != context_->plan.key_groups)) {
      return absl::InternalError(Format("'{}' got a block without its key groups.", stage_.name));
    }
    gate_.Add(std::move(arrival.block));
    return absl::OkStatus();
  }

  absl::Status On(const event::WatermarkAdvanced& advance) {
    JOIST_RETURN_IF_ERROR(CheckSideInput(advance.side_input));
    if (advance.side_input) {
      sides_.AdvanceWatermark(*advance.side_input, advance.watermark);
    } else {
      upstream_watermark_ = std::max(upstream_watermark_, advance.watermark);
    }
    return absl::OkStatus();
  }

  absl::Status On(const event::ClockAdvanced& clock) {
    now_ = clock.now;
    return absl::OkStatus();
  }

  absl::Status On(const event::SlotsOffered& offer) {
    for (int slot = 0; slot < offer.slots && has_ready_work(); ++slot) {
      actions_.emplace_back(action::RunBundle{StartBundle(next_bundle_++)});
    }
    return absl::OkStatus();
  }

  absl::Status On(event::Committed& commit) {
    CommitRecord& record = commit.record;
    const auto running = running_.find(record.bundle);
    if (running == running_.end()) {
      return absl::InternalError(Format("Bundle {} of '{}' cannot commit: it is not running.",
                                        record.bundle, stage_.name));
    }
    switch (running->second) {
      case Owner::kSides:
        sides_.Commit(record);
        break;
      case Owner::kGate:
        gate_.Commit(record);
        for (const WaitingBlock& waiting : record.waiting) sides_.NoteReads(waiting);
        break;
      case Owner::kInput:
        JOIST_RETURN_IF_ERROR(input_->Commit(record));
        break;
    }
    if (!record.primary) running_.erase(running);
    for (OutputBlock& output : record.outputs) {
      actions_.emplace_back(action::Emit{output.destination, std::move(output.block)});
    }
    return absl::OkStatus();
  }

  static absl::Status On(event::JobQuiescent) { return absl::OkStatus(); }

  absl::Status On(event::DrainRequested) {
    if (stage_.drain_program) input_->CutDelaysShort();
    return absl::OkStatus();
  }

  absl::Status CheckSideInput(std::optional<size_t> side_input) const {
    if (!side_input || *side_input < stage_.side_inputs.size()) return absl::OkStatus();
    return absl::InternalError(Format("'{}' has no side input {}.", stage_.name, *side_input));
  }

  bool CanRunInput() const { return input_->has_ready_work() && !sides_.FirstAwaited(); }

  // Side inputs come first, so that main input sees the newest.
  std::shared_ptr<Bundle> StartBundle(BundleId id) {
    if (sides_.has_ready_work()) {
      running_[id] = Owner::kSides;
      return MakeChoreBundle(id, sides_.Start(id));
    }
    if (CanRunInput()) {
      running_[id] = Owner::kInput;
      return MakeFeedBundle(id, context_, sides_.views(), input_->Start(id, output_watermark_));
    }
    running_[id] = Owner::kGate;
    return MakeChoreBundle(id, gate_.Start());
  }

  // Draws the consequences of an event.
  void Settle() {
    gate_.Release(*input_);
    input_->Advance(HeldBack(upstream_watermark_, gate_.hold()), now_);

    // Late input puts this behind the output watermark, and so keeps the side windows that it
    // reads.
    const Timestamp time = HeldBack(upstream_watermark_, hold());
    sides_.Collect(time);
    if (time > output_watermark_) {
      kept_watermark_.Put(time);
      AdvanceOutputs(time);
    }
    if (const Timestamp wake = input_->wake_time(); wake != wake_time_) {
      wake_time_ = wake;
      actions_.emplace_back(action::WakeAt{wake});
    }
  }

  void AdvanceOutputs(Timestamp time) {
    output_watermark_ = time;
    for (size_t output = 0; output < stage_.outputs.size(); ++output) {
      actions_.emplace_back(action::AdvanceWatermark{output, time});
    }
    if (time == Timestamp::Max()) sides_.Close();
  }

  std::optional<Hold> hold() const { return Earlier(gate_.hold(), input_->hold()); }

  std::string DescribeCause() const {
    const std::optional<Hold> earliest = hold();
    if (!earliest || earliest->limit() > upstream_watermark_) return "the stages before it";
    const std::optional<size_t> awaited = sides_.FirstAwaited();
    if (!awaited || !input_->has_ready_work()) return std::string(earliest->reason);
    const SideInput& side = stage_.side_inputs[*awaited];
    return Format("input that waits for the side input '{}' of '{}'", side.name, side.transform_id);
  }

  const std::shared_ptr<const StageContext> context_;
  const Stage& stage_;
  SideInputs sides_;
  SideGate gate_;
  const std::unique_ptr<MainInput> input_;
  BookTable<Timestamp> kept_watermark_;

  BundleId next_bundle_ = 1;
  absl::flat_hash_map<BundleId, Owner> running_;

  Timestamp upstream_watermark_ = Timestamp::Min();
  Timestamp output_watermark_ = Timestamp::Min();
  Timestamp now_ = Timestamp::Min();
  Timestamp wake_time_ = Timestamp::Max();
  std::vector<Action> actions_;  // Of the event that is being handled.
};

// An impulse is an element-wise stage whose input has already come.
absl::Status DeliverImpulse(Kernel& kernel, BlockStore& blocks) {
  ByteWriter value;
  PutWindowedHeader(value, Timestamp::Min(), {}, PaneInfo());
  value.PutBytes({});
  Block block{.min_timestamp = Timestamp::Min(), .counts = {1}};
  JOIST_ASSIGN_OR_RETURN(block.data, blocks.Put({value.Release()}));
  return kernel.Handle(event::BlockArrived{.block = std::move(block)}).status();
}

std::unique_ptr<MainInput> MakeMainInput(const std::shared_ptr<const StageContext>& context,
                                         const WindowedValueLayout& layout) {
  if (GroupsInOnePass(context->stage)) return MakeGroupedInput(context, layout);
  if (context->stage.is_keyed()) return MakeKeyedInput(context);
  return MakeElementInput(context, layout);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Kernel>> MakeStageKernel(
    std::shared_ptr<const StageContext> context) {
  const Stage& stage = context->stage;
  BlockStore& blocks = context->blocks;
  const bool is_impulse = stage.kind == Stage::Kind::kImpulse;
  const ValueCoders impulse_coders{{urn::kBytesCoder}, {urn::kGlobalWindowCoder}};
  JOIST_ASSIGN_OR_RETURN(WindowedValueLayout layout,
                         LayoutOf(is_impulse ? impulse_coders : stage.input, stage.name));
  std::unique_ptr<MainInput> input = MakeMainInput(context, layout);
  auto kernel =
      std::make_unique<StageKernel>(std::move(context), std::move(layout), std::move(input));
  JOIST_ASSIGN_OR_RETURN(const bool is_restored, kernel->Restore());
  if (is_impulse && !is_restored) JOIST_RETURN_IF_ERROR(DeliverImpulse(*kernel, blocks));
  if (is_impulse) kernel->EndInput();
  return kernel;
}

}  // namespace joist::internal
