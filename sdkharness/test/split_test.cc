// Splits are asked for from inside the running function, so that a seed replays them.

#include <algorithm>
#include <deque>
#include <functional>
#include <random>

#include "bundle/bundle_processor.h"
#include "catch.h"
#include "joist/harness/registry.h"
#include "joist/harness/splittable_operator.h"
#include "joist/model/urns.h"
#include "quiet_channel.h"

namespace joist::internal {
namespace {

using Work = std::pair<int64_t, OffsetRange>;  // An element, and some of its positions.
using Visit = std::pair<int64_t, int64_t>;     // An element, and one of them.

std::function<void(Visit)> on_visit;

struct VisitElement {
  void Process(const Sized<int64_t, OffsetRange>& element) const {
    on_visit({element.first.first, 0});
  }
};

struct VisitPositions {
  static OffsetRange InitialRestriction(int64_t /*element*/) { return {}; }

  static void Process(int64_t element, RestrictionTracker<OffsetRange>& tracker) {
    for (int64_t i = tracker.restriction().begin; tracker.TryClaim(i); ++i) on_visit({element, i});
  }
};

struct VisitForEver : VisitPositions {
  static constexpr bool kIsUnbounded = true;
};

struct VisitThreeMore : VisitForEver {
  static std::optional<OffsetRange> Truncate(int64_t element, const OffsetRange& range) {
    if (element % 2 == 1) return std::nullopt;
    return OffsetRange{range.begin, range.begin + 3};
  }
};

using Plain = ParDoFunction<ParDoOperator,
                            DoFnSpec<Shape::kProcess, Sized<int64_t, OffsetRange>, VisitElement>>;
using Splittable = SplittableFunction<DoFnSpec<Shape::kProcess, int64_t, VisitPositions>>;

ValueCoders Coders() {
  return {Codec<Sized<int64_t, OffsetRange>>::Spec(), {.urn = urn::kGlobalWindowCoder}};
}

std::string ToWire(const Work& work) {
  ByteWriter element;
  joist::Encode(WithSize(work.first, work.second, {}), element);
  return WindowedEncoder(Coders(), Coders().element).Encode(element.view(), ElementInfo());
}

Work FromWire(const std::string& value) {
  TypedBatch<Sized<int64_t, OffsetRange>> batch;
  ByteReader in(value);
  WindowedDecoder(Coders(), Coders().element).Decode(in, batch);
  const auto& [element, tracked] = decltype(batch)::ColumnOf(batch).Get(0).first;
  return {element, tracked.first};
}

std::shared_ptr<BundleSpec> StageOf(bool is_splittable) {
  auto spec = std::make_shared<BundleSpec>();
  spec->steps.push_back(
      {.kind = StepSpec::Kind::kSource, .id = "in", .outputs = {{0, "work"}}, .coders = Coders()});
  spec->steps.push_back({.id = "visit",
                         .inputs = {"work"},
                         .coders = Coders(),
                         .phase = is_splittable ? Phase::kProcessSized : Phase::kProcess,
                         .function = is_splittable ? Registered<Splittable>::Payload({})
                                                   : Registered<Plain>::Payload({})});
  return spec;
}

template <typename Fn>
std::shared_ptr<BundleSpec> SplittableStage(bool truncates) {
  const std::string function =
      Registered<SplittableFunction<DoFnSpec<Shape::kProcess, int64_t, Fn>>>::Payload({});
  std::shared_ptr<BundleSpec> spec = StageOf(/*is_splittable=*/true);
  spec->steps.back().function = function;
  if (!truncates) return spec;
  spec->steps.back().inputs = {"truncated"};
  spec->steps.push_back({.id = "truncate",
                         .inputs = {"work"},
                         .outputs = {{0, "truncated"}},
                         .phase = Phase::kTruncateSized,
                         .function = function});
  return spec;
}

// Delivers seven elements at a time.
QuietChannel ChannelOf(const std::vector<Work>& input) {
  std::vector<std::string> chunks;
  for (size_t i = 0; i < input.size(); ++i) {
    if (i % 7 == 0) chunks.emplace_back();
    chunks.back() += ToWire(input[i]);
  }
  return QuietChannel(std::move(chunks));
}

QuietChannel ChannelOf(const std::string& encoded) { return QuietChannel({encoded}); }

std::vector<Work> WorkOf(int64_t elements, int64_t positions) {
  std::vector<Work> input(elements);
  for (int64_t i = 0; i < elements; ++i) input[i] = {i, {0, positions}};
  return input;
}

std::vector<Visit> VisitsOf(const std::vector<Work>& input) {
  std::vector<Visit> visits;
  for (const auto& [element, range] : input) {
    for (int64_t i = range.begin; i < range.end; ++i) visits.emplace_back(element, i);
  }
  return visits;
}

// Does a runner's part: leaves the primary in `input`, and returns the residual.
std::vector<Work> ApplySplit(const BundleSplit& split, std::vector<Work>& input) {
  std::vector<Work> residual(input.begin() + split.first_residual, input.end());
  for (const Residual& root : split.residuals) residual.push_back(FromWire(root.element));
  input.resize(split.last_primary + 1);
  for (const std::string& root : split.primaries) input.push_back(FromWire(root));
  return residual;
}

TEST_CASE("after random splits, primaries and residuals cover all work once") {
  const bool is_splittable = GENERATE(false, true);
  const std::vector<Work> whole = is_splittable ? WorkOf(6, 10) : WorkOf(60, 1);
  const bool truncates = is_splittable && GENERATE(false, true);
  BundleProcessor processor(
      truncates ? SplittableStage<VisitPositions>(true) : StageOf(is_splittable),
      /*checks_coders=*/false);
  int splits = 0;
  int splits_inside = 0;

  for (int seed = 0; seed < 100; ++seed) {
    CAPTURE(is_splittable, truncates, seed);
    std::mt19937 random(seed);
    std::vector<Visit> all;
    for (std::deque<std::vector<Work>> bundles{whole}; !bundles.empty(); bundles.pop_front()) {
      std::vector<Work>& input = bundles.front();
      std::vector<Visit> visits;
      on_visit = [&](Visit visit) {
        visits.push_back(visit);
        if (random() % 5 != 0) return;
        const std::optional<BundleSplit> split =
            processor.TrySplit({.fraction = static_cast<double>(random() % 5) / 5,
                                .estimated_elements = std::ssize(input)});
        if (!split) return;
        ++splits;
        splits_inside += split->primaries.empty() ? 0 : 1;
        bundles.push_back(ApplySplit(*split, input));
      };
      QuietChannel channel = ChannelOf(input);
      processor.Run(channel);
      REQUIRE(visits == VisitsOf(input));
      all.insert(all.end(), visits.begin(), visits.end());
    }
    std::sort(all.begin(), all.end());
    REQUIRE(all == VisitsOf(whole));
  }
  CHECK(splits > 100);
  CHECK((splits_inside > 0) == is_splittable);
}

TEST_CASE("a split falls where it is asked for, or on the nearest allowed point") {
  BundleProcessor processor(StageOf(/*is_splittable=*/false), /*checks_coders=*/false);
  std::vector<int64_t> stops;
  const auto split = [&](double fraction, std::vector<int64_t> allowed) {
    const auto made = processor.TrySplit({fraction, 100, std::move(allowed)});
    stops.push_back(made ? made->first_residual : -1);
  };
  on_visit = [&](Visit visit) {
    if (visit.first != 0) return;
    split(0.5, {});
    split(0.5, {0, 10, 30, 60});
    split(0.5, {0, 30});
    split(1, {});
  };
  QuietChannel channel = ChannelOf(WorkOf(100, 1));
  processor.Run(channel);
  split(0, {});  // The bundle is over.
  CHECK(stops == std::vector<int64_t>{50, 30, -1, -1, -1});
}

template <typename Fn, typename Input>
std::vector<Visit> VisitsWhileDraining(const Input& input) {
  std::vector<Visit> visits;
  on_visit = [&](Visit visit) { visits.push_back(visit); };
  QuietChannel channel = ChannelOf(input);
  BundleProcessor(SplittableStage<Fn>(/*truncates=*/true), /*checks_coders=*/false).Run(channel);
  return visits;
}

// Runs positions 0 to 99 of element 0, and checkpoints at position 1.
template <typename Fn>
BundleSplit CheckpointEarly(bool truncates) {
  BundleProcessor processor(SplittableStage<Fn>(truncates), /*checks_coders=*/false);
  BundleSplit split;
  on_visit = [&](Visit visit) {
    if (visit.second == 1) split = processor.TrySplit({.estimated_elements = 1}).value();
  };
  QuietChannel channel = ChannelOf(WorkOf(1, 100));
  processor.Run(channel);
  return split;
}

TEST_CASE("a drain keeps bounded restrictions and drops unbounded ones, unless the DoFn chooses") {
  const std::vector<Work> input = WorkOf(3, 10);
  CHECK(VisitsWhileDraining<VisitPositions>(input) == VisitsOf(input));
  CHECK(VisitsWhileDraining<VisitForEver>(input).empty());
  CHECK(VisitsWhileDraining<VisitThreeMore>(input) == VisitsOf({{0, {0, 3}}, {2, {0, 3}}}));
}

TEST_CASE("a drain repeats the work before a checkpoint, and drops the work after it") {
  const BundleSplit split = CheckpointEarly<VisitForEver>(/*truncates=*/false);
  CHECK(VisitsWhileDraining<VisitForEver>(split.primaries.at(0)) == VisitsOf({{0, {0, 2}}}));
  CHECK(VisitsWhileDraining<VisitForEver>(split.residuals.at(0).element).empty());
}

TEST_CASE("the rest of a truncated restriction is not truncated again") {
  const BundleSplit split = CheckpointEarly<VisitThreeMore>(/*truncates=*/true);
  CHECK(VisitsWhileDraining<VisitThreeMore>(split.residuals.at(0).element) ==
        VisitsOf({{0, {2, 3}}}));
}

}  // namespace
}  // namespace joist::internal
