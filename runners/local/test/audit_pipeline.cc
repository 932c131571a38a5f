#include "audit_pipeline.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "event_pipeline.h"
#include "joist/model/format.h"
#include "joist/model/layout.h"
#include "joist/model/status.h"
#include "joist/model/urns.h"
#include "joist/model/window_bytes.h"

namespace joist::internal {
namespace {

using keyed_test::At;
using Kind = Stage::Kind;
using Tally = std::map<std::string, int64_t>;

// Record i happens at time i, and is in shard i % kShards.
constexpr int64_t kShards = 2;
constexpr int64_t kWindowSize = 5;

IntervalWindow WindowOf(int64_t record) {
  const int64_t start = record / kWindowSize * kWindowSize;
  return keyed_test::Span(start, start + kWindowSize);
}

std::string EncodeRecord(const std::string& key, int64_t record) {
  return Encode(Events{{key, record, At(record), {WindowOf(record)}}});
}

std::string ScopeOf(const std::string& key, const IntervalWindow& window) {
  return Format("{} in {}", key, window.start.millis());
}

// A record, a group, a timer or a restriction.
struct Item {
  std::string key;
  IntervalWindow window;
  std::vector<int64_t> values;
  bool is_timer = false;
};

Item ReadValue(ByteReader& in, const std::string& program) {
  Item item;
  const bool is_global = program == "Create" || program == "Read";
  GetTimestamp(in);
  ReadIterable(in, [&] { item.window = is_global ? IntervalWindow() : GetIntervalWindow(in); });
  GetPane(in);
  item.key = in.GetBytes();
  const auto read_number = [&] { item.values.push_back(static_cast<int64_t>(in.GetVarint())); };
  if (program == "Group") {
    ReadIterable(in, read_number);
  } else if (program != "Create") {
    read_number();
  }
  return item;
}

Item ReadTimer(ByteReader& in) {
  Item item{.key = std::string(in.GetBytes()), .is_timer = true};
  in.GetBytes();
  ReadIterable(in, [&] { item.window = GetIntervalWindow(in); });
  in.GetByte();
  GetTimestamp(in);
  GetTimestamp(in);
  GetPane(in);
  return item;
}

std::string TimerAtEndOf(const Item& item) {
  const Timestamp end = item.window.end - Duration(1);
  const std::string key = keyed_test::EncodeKey(item.key);
  const std::string window = EncodeWindow(item.window);
  ByteWriter out;
  PutTimer(out, {.key = key, .windows = {{window, end}}, .fire_time = end, .hold_time = end});
  return out.Release();
}

class AuditAttempt final : public Attempt {
 public:
  AuditAttempt(AuditSdk& sdk, std::string program)
      : sdk_(sdk), simulation_(sdk.simulation), program_(std::move(program)) {}

  absl::StatusOr<BundleResult> Run(BundleIo& io) override {
    JOIST_RETURN_IF_ERROR(ReadInput(io));
    is_running_ = true;
    for (; index_ < items_.size(); ++index_) {
      JOIST_RETURN_IF_ERROR(Process(Item(items_[index_]), io));
      simulation_.Sleep(Duration(simulation_.Below(120)));
    }
    is_running_ = false;
    if (sdk_.failures_left > 0 && simulation_.Chance(10)) {
      --sdk_.failures_left;
      return absl::UnavailableError("the worker was killed");
    }
    return BundleResult{residuals_, Metrics(), /*needs_finalization=*/!read_up_to_.empty()};
  }

  absl::StatusOr<std::optional<BundleSplit>> TrySplit(double, int64_t) override {
    if (!is_running_ || index_ + 1 == items_.size()) return std::nullopt;
    items_.resize(index_ + 1);
    const auto last = static_cast<int64_t>(index_);
    return BundleSplit{.last_primary = last, .first_residual = last + 1};
  }

  MetricSet Metrics() override {
    MetricSet metrics;
    for (const std::string& deed : deeds_) {
      metrics.Add({urn::kUserCounter, urn::kSumInt64, {{"NAME", deed}}}, "\x01");
    }
    return metrics;
  }

  void Cancel() override {}

  absl::Status Finalize() override {
    for (const auto& [shard, record] : read_up_to_) {
      int64_t& acknowledged = sdk_.world.acknowledged[shard];
      acknowledged = std::max(acknowledged, record);
    }
    return absl::OkStatus();
  }

 private:
  absl::Status ReadInput(BundleIo& io) {
    while (true) {
      JOIST_ASSIGN_OR_RETURN(const std::optional<InputChunk> chunk, io.NextInput());
      if (!chunk) return absl::OkStatus();
      if (program_ == "Map") {
        JOIST_RETURN_IF_ERROR(io.OnOutput(0, chunk->bytes));
        continue;
      }
      for (ByteReader in(chunk->bytes); !in.done();) {
        items_.push_back(chunk->timer_endpoint ? ReadTimer(in) : ReadValue(in, program_));
      }
    }
  }

  absl::Status Process(const Item& item, BundleIo& io) {
    if (program_ == "Create") return Create(io);
    if (program_ == "Read") return Read(item.values.front(), io);
    if (program_ == "Tag") return Tag(item.values.front(), io);
    for (const int64_t record : item.values) {
      deeds_.push_back(Format("{} saw {} as {}", program_, record, item.key));
      if (program_ == "Publish" || sdk_.is_all_input_stable) Publish(record, item.key);
    }
    if (program_ == "Group") deeds_.push_back("pane of " + ScopeOf(item.key, item.window));
    if (program_ == "Count") return Count(item, io);
    return program_ == "Look" ? Look(item, io) : absl::OkStatus();
  }

  // A restriction is the next record of its shard.
  static absl::Status Create(BundleIo& io) {
    for (int64_t shard = 0; shard < kShards; ++shard) {
      JOIST_RETURN_IF_ERROR(io.OnOutput(0, Encode(Word{"", shard})));
    }
    return absl::OkStatus();
  }

  absl::Status Read(int64_t record, BundleIo& io) {
    const int64_t shard = record % kShards;
    if (record < sdk_.world.acknowledged[shard]) {
      sdk_.world.violations.push_back(
          Format("record {} was read after it was acknowledged", record));
    }
    for (int left = 1 + simulation_.Below(3); left > 0 && record < sdk_.world.records; --left) {
      JOIST_RETURN_IF_ERROR(io.OnOutput(0, EncodeRecord("", record)));
      record += kShards;
    }
    if (shard == 0) read_up_to_[shard] = record;  // The other shard lets its commits wait.
    if (record < sdk_.world.records) {
      residuals_.push_back(
          {Encode(Word{"", record}), At(record), Duration(simulation_.Below(2) * 200)});
    }
    return absl::OkStatus();
  }

  absl::Status Tag(int64_t record, BundleIo& io) {
    const std::string key(1, static_cast<char>('a' + simulation_.Below(3)));
    deeds_.push_back(Format("Tag saw {} as {}", record, key));
    return io.OnOutput(0, EncodeRecord(key, record));
  }

  void Publish(int64_t record, const std::string& key) {
    if (sdk_.world.published_keys.try_emplace(record, key).first->second != key) {
      sdk_.world.violations.push_back(Format("{} saw record {} change its key", program_, record));
    }
  }

  // The bag has one byte for each record.
  absl::Status Count(const Item& item, BundleIo& io) {
    StateRequest bag{.transform_id = "Count",
                     .name = "bag",
                     .window = EncodeWindow(item.window),
                     .key = keyed_test::EncodeKey(item.key)};
    JOIST_ASSIGN_OR_RETURN(const StatePage seen, io.OnState(bag));
    deeds_.push_back(Format("{} of {} after {}", item.is_timer ? "timer" : "record",
                            ScopeOf(item.key, item.window), seen.data.size()));
    if (item.is_timer) return absl::OkStatus();
    bag.operation = StateRequest::Operation::kAppend;
    bag.data = "x";
    JOIST_RETURN_IF_ERROR(io.OnState(bag).status());
    return io.OnTimers(0, TimerAtEndOf(item));
  }

  // Each value of the side input takes three bytes.
  absl::Status Look(const Item& item, BundleIo& io) {
    StateRequest side{.kind = StateRequest::Kind::kSideIterable,
                      .transform_id = "Look",
                      .name = "all",
                      .window = EncodeWindow(item.window)};
    size_t bytes = 0;
    do {
      JOIST_ASSIGN_OR_RETURN(const StatePage page, io.OnState(side));
      bytes += page.data.size();
      side.continuation = page.continuation;
    } while (!side.continuation.empty());
    deeds_.push_back(Format("record {} is one of {}", item.values.front(), bytes / 3));
    return absl::OkStatus();
  }

  AuditSdk& sdk_;
  Simulation& simulation_;
  const std::string program_;
  std::vector<Item> items_;
  size_t index_ = 0;
  bool is_running_ = false;
  std::vector<std::string> deeds_;
  std::vector<Residual> residuals_;
  std::map<int64_t, int64_t> read_up_to_;  // By shard.
};

std::vector<TestStreamEvent> ScriptOf(int records) {
  std::vector<TestStreamEvent> script;
  for (int64_t record = 0; record < records; ++record) {
    script.push_back({.values = EncodeRecord("", record)});
    if (record % 3 != 2) continue;
    script.push_back({.kind = TestStreamEvent::Kind::kWatermark, .watermark = At(record + 1)});
    script.push_back({.kind = TestStreamEvent::Kind::kProcessingTime, .advance = Duration(10)});
  }
  return script;
}

// What the job should have done, given the keys that the world was told.
Tally ExpectedDeeds(const OutsideWorld& world) {
  Tally deeds;
  Tally scope_sizes;
  for (int64_t record = 0; record < world.records; ++record) {
    const auto published = world.published_keys.find(record);
    const std::string key = published == world.published_keys.end() ? "?" : published->second;
    for (const char* program : {"Tag", "Publish", "Count", "Group", "Look"}) {
      deeds[Format("{} saw {} as {}", program, record, key)] = 1;
    }
    const std::string scope = ScopeOf(key, WindowOf(record));
    deeds[Format("record of {} after {}", scope, scope_sizes[scope]++)] = 1;
    const int64_t start = WindowOf(record).start.millis();
    deeds[Format("record {} is one of {}", record, std::min(kWindowSize, world.records - start))] =
        1;
  }
  for (const auto& [scope, size] : scope_sizes) {
    deeds["pane of " + scope] = 1;
    deeds[Format("timer of {} after {}", scope, size)] = 1;
  }
  return deeds;
}

}  // namespace

Plan AuditPlan(int records, bool is_bounded, bool is_scripted) {
  const ValueCoders coders = keyed_test::KeyedStage(Kind::kGrouping).input;
  Plan plan{.key_groups = 4};
  const auto add = [&](Kind kind, const std::string& name,
                       const std::vector<StageId>& next) -> Stage& {
    Stage& stage = AddStage(plan, kind, name, next);
    if (kind != Kind::kSplittable) stage.input = coders;
    stage.outputs[0].coders = coders;
    stage.is_bounded = is_bounded;
    return stage;
  };
  if (is_scripted) {
    add(Kind::kTestStream, "Script", {1}).test_stream = ScriptOf(records);
  } else {
    AddStage(plan, Kind::kImpulse, "Create", {1});
    add(Kind::kSplittable, "Read", {2});
  }
  const StageId tag = plan.stages.size();
  add(Kind::kElementWise, "Tag", {tag + 1, tag + 2, tag + 3, tag + 4})
      .outputs[0]
      .destinations.push_back({.stage = tag + 4, .side_input = 0});
  add(Kind::kElementWise, "Publish", {}).needs_stable_input = true;
  add(Kind::kStateful, "Count", {}).timer_families = {TimerFamily()};
  add(Kind::kGrouping, "Group", {});
  const SdkProgram map{.id = "Map", .environment_id = "words", .sink_ids = {"out"}};
  add(Kind::kElementWise, "Look", {}).side_inputs = {
      {.transform_id = "Look",
       .name = "all",
       .coders = coders,
       .is_bounded = is_bounded,
       .main_window = coders.window,
       .mapping = {WindowMapping::Kind::kBySdk, map}}};
  return plan;
}

std::unique_ptr<Attempt> AuditSdk::NewAttempt(const std::string& program) {
  return std::make_unique<AuditAttempt>(*this, program);
}

std::vector<std::string> Audit(const MetricSet& committed, const OutsideWorld& world) {
  Tally missing = ExpectedDeeds(world);
  for (const auto& [key, payload] : committed.payloads()) {
    const std::string deed = key.urn == urn::kUserCounter ? key.labels.at("NAME") : key.urn;
    missing[deed] -= static_cast<int64_t>(ByteReader(payload).GetVarint());
  }
  std::vector<std::string> faults = world.violations;
  for (const auto& [deed, count] : missing) {
    if (count != 0) faults.push_back(Format("{}: {}", count > 0 ? "lost" : "one too many", deed));
  }
  return faults;
}

}  // namespace joist::internal
