// Splittable DoFns, checkpoints and bundle finalization. However a runner splits, each position is
// done once.

#include <thread>

#include "cases/cases.h"
#include "joist/model/format.h"

namespace joist::internal::conformance {
namespace {

struct CountPositions {
  static OffsetRange InitialRestriction(const Row& row) { return {0, std::stoll(row.second)}; }

  std::vector<OffsetRange> Split(const Row& /*row*/, const OffsetRange& range) const {
    return how.part_size > 0 ? range.SplitEvery(how.part_size) : std::vector{range};
  }

  Continuation Process(const Row& row, RestrictionTracker<OffsetRange>& tracker,
                       Emitter<Row>& emit) const {
    for (int64_t i = tracker.restriction().begin; tracker.TryClaim(i); ++i) {
      std::this_thread::sleep_for(how.work);
      emit({row.first, std::to_string(i)});
      if (how.pause_every > 0 && (i + 1) % how.pause_every == 0) {
        return Continuation::Resume(how.delay);
      }
    }
    return Continuation::Stop();
  }

  Counting how;
};

// Takes one position at a time. Even ones go to the first output, and odd ones to the second, each
// with the size of the side input.
struct CountWithSideInput {
  static OffsetRange InitialRestriction(const Row& row) { return {0, std::stoll(row.second)}; }

  static Continuation Process(const Row& row, RestrictionTracker<OffsetRange>& tracker,
                              const Iterable<Row>& side, Emitter<Row>& even, Emitter<Row>& odd) {
    const int64_t i = tracker.restriction().begin;
    if (!tracker.TryClaim(i)) return Continuation::Stop();
    (i % 2 == 0 ? even : odd)({row.first, Format("{} sees {}", i, side.ToVector().size())});
    return Continuation::Resume();
  }
};

// Gives one of the two outputs.
template <size_t kOutput>
Step CountReading(const Step& side) {
  return Step([side](const Scene& scene) {
    return std::get<kOutput>(scene.rows() | ParDo(CountWithSideInput(), AsIterable(side(scene))));
  });
}

// Once its bundle is committed, leaves a mark that is named by the row's value.
struct MarkAfterCommit {
  void Process(const Row& row, BundleFinalizer& finalizer, Emitter<Row>& emit) const {
    finalizer.AfterCommit([witness = witness, row] { witness.Mark(row.second); });
    emit(row);
  }

  Witness witness;
};

Step Finalize() {
  return Step(
      [](const Scene& scene) { return scene.rows() | ParDo(MarkAfterCommit{scene.witness}); });
}

Cases BoundedCases() {
  const Step in_parts = CountSplittably({.part_size = 7});
  return {
      {"splitting/bounded/whole_restriction",
       Given("a=3") | CountSplittably(),
       {"a=0", "a=1", "a=2"}},
      {"splitting/bounded/empty_restriction", Given("a=0 b=1") | CountSplittably(), {"b=0"}},
      {"splitting/bounded/initial_parts", Given("a=100") | in_parts | Group(), {"a=0..99"}},
      {"splitting/bounded/no_initial_parts", Given("a=0 b=1") | in_parts, {"b=0"}},
      {"splitting/bounded/several_elements",
       Given("a=20 b=30 c=2") | in_parts | Group(),
       {"a=0..19", "b=0..29", "c=0,1"}},
      {"splitting/bounded/after_a_grouping",
       Given("a=10 a=5") | Total() | in_parts | Group(),
       {"a=0..14"}},
      {"splitting/bounded/two_in_a_row",
       Given("a=4") | in_parts | in_parts | Group(),
       {"a=0,0,0,1,1,2"}},
      {"splitting/bounded/slow_restriction_that_invites_a_split",
       Given("a=100") | CountSplittably({.work = Duration(5)}) | Group(),
       {"a=0..99"}},
      {"splitting/bounded/slow_bundle_that_invites_a_split",
       Given("1=50") | CountOut() | Swap() | Shuffle() | CountSplittably({.work = Duration(10)}) |
           Swap() | Group(),
       {"0=0..49"}},
  };
}

Cases CheckpointCases() {
  const Step pausing = CountSplittably({.pause_every = 1});
  return {
      {"splitting/checkpoint/resumes",
       Given("a=20") | CountSplittably({.pause_every = 6}) | Group(),
       {"a=0..19"}},
      {"splitting/checkpoint/resumes_after_a_delay",
       Given("a=3") | CountSplittably({.pause_every = 1, .delay = Duration(50)}) | Group(),
       {"a=0,1,2"}},
      {"splitting/checkpoint/of_each_part",
       Given("a=30 b=10") | CountSplittably({.part_size = 10, .pause_every = 4}) | Group(),
       {"a=0..29", "b=0..9"}},
      {"splitting/checkpoint/keeps_the_timestamp_and_window",
       Given("a=2@13") | In(Fixed(10)) | pausing | Show(kWindow | kTime),
       {"a=0 [10,20) @13", "a=1 [10,20) @13"}},
      {"splitting/checkpoint/in_each_of_an_elements_windows",
       Given("a=3@12") | In(Sliding(20, 10)) | pausing | Group() | Show(kWindow),
       {"a=0,1,2 [0,20)", "a=0,1,2 [10,30)"}},
      {"splitting/checkpoint/keeps_a_side_input",
       Given("a=4") | CountReading<0>(Given("s=1 s=2 s=3")),
       {"a=0 sees 3", "a=2 sees 3"}},
      {"splitting/checkpoint/with_a_second_output",
       Given("a=4") | CountReading<1>(Given("")),
       {"a=1 sees 0", "a=3 sees 0"}},
      {"splitting/checkpoint/makes_a_side_input_wait",
       Reading(View::kAll, Given("m=x"), Given("s=3") | pausing),
       {"m=x sees 0,1,2"}},
  };
}

Cases UnboundedCases() {
  const Step windows = In(Fixed(10)) | Group() | Show(kWindow);
  return {
      {"splitting/unbounded/may_end", Live("a=1 pause a=2"), {"a=1", "a=2"}},
      {"splitting/unbounded/residual_holds_the_watermark",
       Live("a=1@1 a=2@50 watermark:5 pause pause a=3@6") | windows,
       {"a=1,3 [0,10)", "a=2 [50,60)"}},
      {"splitting/unbounded/slowest_source_holds_the_watermark",
       Union({Live("a=1@1 watermark:100 pause"), Live("pause pause pause a=2@2")}) | windows,
       {"a=1,2 [0,10)"}},
      {"splitting/unbounded/is_checkpointed_if_it_never_pauses",
       Live("a=1@1 watermark:10 spin:pane") | windows | Mark("pane"),
       {"a=1 [0,10)", "mark:pane"}},
      {"splitting/unbounded/bundles_are_finalized",
       Live("a=first await:first a=second await:second") | Finalize(),
       {"a=first", "a=second", "mark:first", "mark:second"}},
  };
}

}  // namespace

Step CountSplittably(const Counting& how) { return Do(CountPositions{how}); }

Cases SplittingCases() {
  return Concatenate({BoundedCases(), CheckpointCases(), UnboundedCases()});
}

}  // namespace joist::internal::conformance
