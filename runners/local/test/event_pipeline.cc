#include "event_pipeline.h"

#include <algorithm>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>

#include "joist/model/check.h"
#include "joist/model/format.h"
#include "joist/model/layout.h"
#include "joist/model/status.h"
#include "joist/model/wire.h"
#include "keyed/grouping_rig.h"

namespace joist::internal {
namespace {

using Kind = Stage::Kind;

ValueCoders EventCoders() { return keyed_test::KeyedStage(Kind::kGrouping).input; }

void AddGrouping(Plan& plan, const Windowing& windowing, bool is_bounded) {
  plan.stages.back().outputs[0].coders = EventCoders();
  Stage& group = AddStage(plan, Kind::kGrouping, "Group");
  group.input = EventCoders();
  group.windowing = windowing;
  group.is_bounded = is_bounded;
  if (windowing.merging == Windowing::Merging::kBySdk) {
    group.merge_windows = SdkProgram{.id = "Merge", .environment_id = "words", .sink_ids = {"out"}};
  }
}

EventPane ReadPane(ByteReader& in) {
  EventPane pane{.time = GetTimestamp(in)};
  ReadIterable(in, [&] { pane.window = GetIntervalWindow(in); });
  pane.info = GetPane(in);
  pane.key = in.GetBytes();
  ReadIterable(in, [&] { pane.values.push_back(static_cast<int64_t>(in.GetVarint())); });
  JOIST_CHECK(in.ok(), "the runner sent a malformed pane");
  return pane;
}

class EventAttempt final : public Attempt {
 public:
  EventAttempt(EventSdk& sdk, std::string program)
      : sdk_(sdk), simulation_(sdk.job->sdk.simulation), program_(std::move(program)) {
    // Only Merge is not the program of a stage. It runs for the last one.
    const std::vector<Stage>& stages = sdk.job->plan.stages;
    while (stage_ + 1 < stages.size() && stages[stage_].name != program_) ++stage_;
  }

  absl::StatusOr<BundleResult> Run(BundleIo& io) override {
    const int all = std::accumulate(sdk_.running.begin(), sdk_.running.end(), 0);
    sdk_.have_stages_overlapped |= all > sdk_.running[stage_];
    ++sdk_.running[stage_];
    const absl::Status status = Process(io);
    --sdk_.running[stage_];
    JOIST_RETURN_IF_ERROR(status);
    return BundleResult{.residuals = residuals_, .needs_finalization = !panes_.empty()};
  }

  absl::StatusOr<std::optional<BundleSplit>> TrySplit(double, int64_t) override {
    return std::nullopt;
  }
  MetricSet Metrics() override { return {}; }
  void Cancel() override {}

  absl::Status Finalize() override {
    sdk_.panes.insert(sdk_.panes.end(), panes_.begin(), panes_.end());
    return absl::OkStatus();
  }

 private:
  absl::Status Process(BundleIo& io) {
    std::string input;
    while (true) {
      JOIST_ASSIGN_OR_RETURN(const std::optional<InputChunk> chunk, io.NextInput());
      if (!chunk) break;
      input += chunk->bytes;
    }
    JOIST_RETURN_IF_ERROR(io.OnOutput(0, Transform(input)));
    simulation_.Sleep(Duration(simulation_.Below(300)));

    // Until this attempt commits, all that it has made is unfinished work.
    if (const Timestamp watermark = WatermarkOf(stage_); watermark > earliest_) {
      sdk_.violations.push_back(Format("the watermark of {} is {}, past its work at {}", program_,
                                       watermark.millis(), earliest_.millis()));
    }
    if (sdk_.failures_left == 0 || !simulation_.Chance(15)) return absl::OkStatus();
    --sdk_.failures_left;
    return absl::AbortedError("the user's code threw");
  }

  std::string Transform(const std::string& input) {
    if (program_ == "Merge") return keyed_test::MergeOverlappingInSdk(input);
    std::string output;
    if (program_ == "Create") {
      for (size_t i = 0; i < sdk_.shards.size(); ++i) output += Encode(Word{std::to_string(i), 0});
      return output;
    }
    for (ByteReader in(input); !in.done();) {
      if (program_ == "Read") {
        output += Read(in);
      } else if (program_ == "Relay") {
        output += Relay(in);
      } else {
        TakePane(in);
      }
    }
    return output;
  }

  // A restriction is the shard's number and the index of its next event.
  std::string Read(ByteReader& in) {
    GetTimestamp(in);
    ReadIterable(in, [] {});
    GetPane(in);
    const std::string name(in.GetBytes());
    const Events& shard = sdk_.shards.at(std::stoul(name));
    const auto begin = shard.begin() + static_cast<int64_t>(in.GetVarint());
    const auto end = begin + std::min<int64_t>(1 + simulation_.Below(6), shard.end() - begin);
    earliest_ = std::min(earliest_, EarliestOf({begin, shard.end()}));
    if (end != shard.end()) {
      residuals_.push_back({.element = Encode(Word{name, end - shard.begin()}),
                            .watermark = EarliestOf({end, shard.end()}),
                            .delay = Duration(simulation_.Below(3) * 200)});
    }
    return Encode(Events(begin, end));
  }

  std::string_view Relay(ByteReader& in) {
    WindowedValueView value;
    WindowedValueLayout::For(EventCoders())->Read(in, value);
    earliest_ = std::min(earliest_, value.timestamp);
    return value.bytes;
  }

  void TakePane(ByteReader& in) {
    const EventPane& pane = panes_.emplace_back(ReadPane(in));
    if (pane.info.timing != PaneInfo::Timing::kLate) earliest_ = std::min(earliest_, pane.time);
    sdk_.has_fired_before_the_end |= WatermarkOf(stage_ - 1) < Timestamp::Max();
  }

  static Timestamp EarliestOf(const Events& events) {
    Timestamp earliest = Timestamp::Max();
    for (const keyed_test::Element& event : events) earliest = std::min(earliest, event.time);
    return earliest;
  }

  Timestamp WatermarkOf(StageId stage) const {
    return sdk_.job->handle->Statistics().stages[stage].watermark;
  }

  EventSdk& sdk_;
  Simulation& simulation_;
  const std::string program_;
  StageId stage_ = 0;
  Timestamp earliest_ = Timestamp::Max();  // Of all in this attempt that is not late.
  std::vector<Residual> residuals_;
  std::vector<EventPane> panes_;
};

}  // namespace

std::string Encode(const Events& events) {
  ByteWriter out;
  for (const keyed_test::Element& event : events) {
    PutTimestamp(out, event.time);
    out.PutBigEndian(static_cast<uint32_t>(event.windows.size()));
    for (const IntervalWindow& window : event.windows) PutIntervalWindow(out, window);
    PutPane(out, {});
    out.PutBytes(event.key);
    out.PutVarint(static_cast<uint64_t>(event.value));
  }
  return out.Release();
}

Plan ScriptedPlan(std::vector<TestStreamEvent> script, const Windowing& windowing) {
  Plan plan{.key_groups = 4};
  AddStage(plan, Kind::kTestStream, "Script", {1}).test_stream = std::move(script);
  AddGrouping(plan, windowing, /*is_bounded=*/false);
  return plan;
}

Plan ShardedPlan(const Windowing& windowing, bool is_bounded) {
  Plan plan{.key_groups = 4};
  AddStage(plan, Kind::kImpulse, "Create", {1});
  Stage& read = AddStage(plan, Kind::kSplittable, "Read", {2});
  read.outputs[0].coders = EventCoders();
  read.is_bounded = is_bounded;
  Stage& relay = AddStage(plan, Kind::kElementWise, "Relay", {3});
  relay.input = EventCoders();
  relay.is_bounded = is_bounded;
  AddGrouping(plan, windowing, is_bounded);
  return plan;
}

void EventSdk::Serve(SimulatedJob& served) {
  job = &served;
  watermarks.assign(served.plan.stages.size(), Timestamp::Min());
  running.assign(served.plan.stages.size(), 0);
  served.workers.new_attempt = [this](const SdkProgram& program) {
    return std::make_unique<EventAttempt>(*this, program.id);
  };
}

void EventSdk::CheckWatermarks() {
  const std::vector<StageStatistics> stages = job->handle->Statistics().stages;
  for (StageId id = 0; id < stages.size(); ++id) {
    const Timestamp watermark = stages[id].watermark;
    if (watermark < std::exchange(watermarks[id], watermark)) {
      violations.push_back(Format("the watermark of {} went back", stages[id].name));
    }
    if (id > 0 && watermark > watermarks[id - 1]) {
      violations.push_back(Format("the watermark of {} passed its input's", stages[id].name));
    }
  }
}

}  // namespace joist::internal
