#include "word_pipeline.h"

#include <algorithm>
#include <optional>

#include "joist/model/check.h"
#include "joist/model/layout.h"
#include "joist/model/status.h"
#include "joist/model/urns.h"
#include "joist/model/wire.h"

namespace joist::internal {
namespace {

ValueCoders InGlobalWindow(CoderSpec element) {
  return {std::move(element), {urn::kGlobalWindowCoder}};
}

ValueCoders WordCoders() {
  return InGlobalWindow({urn::kKvCoder, "", {{urn::kStringCoder}, {urn::kVarintCoder}}});
}

// Reads one windowed value of the stage's program. A group's numbers are added up.
Word Decode(ByteReader& in, Stage::Kind kind) {
  GetTimestamp(in);
  ReadIterable(in, [] {});
  GetPane(in);
  Word word(in.GetBytes(), 0);
  const auto add_number = [&] { word.second += static_cast<int64_t>(in.GetVarint()); };
  if (kind == Stage::Kind::kGrouping) {
    ReadIterable(in, add_number);
  } else if (kind != Stage::Kind::kImpulse) {
    add_number();
  }
  JOIST_CHECK(in.ok(), "the runner sent a malformed value");
  return word;
}

class WordAttempt final : public Attempt {
 public:
  WordAttempt(WordSdk& sdk, const Stage& stage) : sdk_(sdk), stage_(stage) {}

  absl::StatusOr<BundleResult> Run(BundleIo& io) override {
    sdk_.most_running = std::max(sdk_.most_running, ++sdk_.running);
    const absl::Status status = ProcessAll(io);
    --sdk_.running;
    is_running_ = false;
    JOIST_RETURN_IF_ERROR(status);
    return BundleResult{residuals_, Metrics(), /*needs_finalization=*/!sums_.empty()};
  }

  // The worker decides at once, and its answer takes a while to arrive.
  absl::StatusOr<std::optional<BundleSplit>> TrySplit(double fraction, int64_t) override {
    std::optional<BundleSplit> split = is_running_ ? Split(fraction) : std::nullopt;
    has_split_ = has_split_ || split.has_value();
    sdk_.simulation.Sleep(Duration(sdk_.simulation.Below(20)));
    if (sdk_.failures_left > 0 && !has_failed_ && sdk_.simulation.Chance(10)) {
      --sdk_.failures_left;
      return absl::UnavailableError("the answer was lost");
    }
    return split;
  }

  MetricSet Metrics() override {
    ByteWriter payload;
    payload.PutVarint(expanded_);
    MetricSet metrics;
    metrics.Add(ExpandedMetric(), payload.Release());
    return metrics;
  }

  void Cancel() override { is_cancelled_ = true; }

  absl::Status Finalize() override {
    sdk_.sums.insert(sdk_.sums.end(), sums_.begin(), sums_.end());
    return absl::OkStatus();
  }

 private:
  absl::Status ProcessAll(BundleIo& io) {
    JOIST_RETURN_IF_ERROR(ReadInput(io));
    sdk_.trace.push_back(stage_.name + " " + std::to_string(words_.size()));
    is_running_ = true;
    for (; index_ < words_.size(); ++index_) JOIST_RETURN_IF_ERROR(Process(io));
    is_running_ = false;
    return MaybeFail();
  }

  absl::Status ReadInput(BundleIo& io) {
    while (true) {
      JOIST_ASSIGN_OR_RETURN(const std::optional<InputChunk> chunk, io.NextInput());
      if (!chunk) return absl::OkStatus();
      for (ByteReader in(chunk->bytes); !in.done();) words_.push_back(Decode(in, stage_.kind));
    }
  }

  absl::Status Process(BundleIo& io) {
    if (stage_.name == "Create") {
      for (const Word& word : sdk_.input) JOIST_RETURN_IF_ERROR(io.OnOutput(0, Encode(word)));
    } else if (stage_.name == "Expand") {
      return Expand(io);
    } else if (stage_.name == "Drop") {
      ++sdk_.dropped;
      return Spend(sdk_.time_per_drop);
    } else {
      sums_.push_back(words_[index_]);
    }
    return absl::OkStatus();
  }

  absl::Status Expand(BundleIo& io) {
    const std::string word = words_[index_].first;
    for (claimed_ = 0; claimed_ < words_[index_].second;) {
      if (claimed_ > 0 && sdk_.pause_after_word > Duration(0)) {
        residuals_.push_back({.element = Encode({word, words_[index_].second - claimed_}),
                              .delay = sdk_.pause_after_word});
        break;
      }
      ++claimed_;
      ++expanded_;
      ++sdk_.expanded;
      JOIST_RETURN_IF_ERROR(io.OnOutput(0, Encode({word, 1})));
      JOIST_RETURN_IF_ERROR(Spend(sdk_.time_per_word));
    }
    return absl::OkStatus();
  }

  absl::Status Spend(Duration time) {
    if (time > Duration(0)) sdk_.simulation.Wait([this] { return is_cancelled_; }, time);
    return is_cancelled_ ? absl::CancelledError() : absl::OkStatus();
  }

  absl::Status MaybeFail() {
    if (sdk_.failures_left == 0 || !sdk_.simulation.Chance(has_split_ ? 60 : 10)) return {};
    has_failed_ = true;
    --sdk_.failures_left;
    if (has_split_) ++sdk_.failures_after_split;
    return sdk_.simulation.Chance(50) ? absl::AbortedError("the user's code threw")
                                      : absl::UnavailableError("the worker was killed");
  }

  // Splits between elements while there are any to come, and then inside a splittable one.
  std::optional<BundleSplit> Split(double fraction) {
    const auto share = [&](auto rest) {
      return static_cast<int64_t>(fraction * static_cast<double>(rest));
    };
    const auto index = static_cast<int64_t>(index_);
    if (const size_t later = words_.size() - index_ - 1; later > 0) {
      const int64_t last_primary = index + share(later);
      words_.resize(last_primary + 1);
      return BundleSplit{.last_primary = last_primary, .first_residual = last_primary + 1};
    }
    auto& [word, count] = words_[index_];
    if (stage_.kind != Stage::Kind::kSplittable || claimed_ == count) return std::nullopt;
    const int64_t kept = claimed_ + share(count - claimed_);
    const int64_t rest = std::exchange(count, kept) - kept;
    return BundleSplit{index - 1, index + 1, {Encode({word, kept})}, {{Encode({word, rest})}}};
  }

  WordSdk& sdk_;
  const Stage& stage_;
  Words words_;
  size_t index_ = 0;
  int64_t claimed_ = 0;  // Of the current element's number.
  uint64_t expanded_ = 0;
  std::vector<Residual> residuals_;
  Words sums_;
  bool is_running_ = false;
  bool is_cancelled_ = false;
  bool has_split_ = false;
  bool has_failed_ = false;
};

}  // namespace

std::string Encode(const Word& word) {
  ByteWriter out;
  PutWindowedHeader(out, Timestamp(), "", PaneInfo());
  out.PutBytes(word.first);
  out.PutVarint(static_cast<uint64_t>(word.second));
  return out.Release();
}

Stage& AddStage(Plan& plan, Stage::Kind kind, const std::string& name,
                const std::vector<StageId>& next) {
  Stage stage{.id = plan.stages.size(), .kind = kind, .name = name, .transform_names = {name}};
  stage.input = kind == Stage::Kind::kImpulse ? InGlobalWindow({urn::kBytesCoder}) : WordCoders();
  StageOutput output{.collection = name + ".out", .coders = WordCoders()};
  for (const StageId id : next) output.destinations.push_back({.stage = id});
  stage.outputs.push_back(std::move(output));
  if (kind != Stage::Kind::kTestStream) {
    stage.program = SdkProgram{.id = name, .environment_id = "words", .sink_ids = {"sink"}};
  }
  return plan.stages.emplace_back(std::move(stage));
}

Plan WordCountPlan(Stage::Kind expand_kind) {
  Plan plan{.key_groups = 8};
  AddStage(plan, Stage::Kind::kImpulse, "Create", {1});
  AddStage(plan, expand_kind, "Expand", {2});
  AddStage(plan, Stage::Kind::kGrouping, "Sum");
  return plan;
}

MetricKey ExpandedMetric() { return {urn::kUserCounter, urn::kSumInt64, {{"NAME", "expanded"}}}; }

std::unique_ptr<Attempt> WordSdk::NewAttempt(const Plan& plan, const SdkProgram& program) {
  const auto stage = std::find_if(plan.stages.begin(), plan.stages.end(),
                                  [&](const Stage& other) { return other.name == program.id; });
  return std::make_unique<WordAttempt>(*this, *stage);
}

}  // namespace joist::internal
