// How the panes of a window relate: accumulation, what a pane says of itself, and empty panes.

#include "cases/cases.h"

namespace joist::internal::conformance {
namespace {

// Fires for every second early element, on time, and for each late element.
template <typename WindowFn>
WindowInto<WindowFn> Refining(const WindowInto<WindowFn>& windows) {
  return windows
      .Triggering(AfterWatermark().WithEarlyFirings(AfterCount(2)).WithLateFirings(AfterCount(1)))
      .WithAllowedLateness(Duration(100));
}

// Under Refining(Fixed(10)): two early panes, one on time, and two late ones.
Step FivePanes() { return Scripted("a=1@3 a=2@1 a=3@4 a=4@6 a=5@5 watermark:10 a=6@2 a=7@7"); }

// Two sessions fire early, and then merge.
Step MergingPanes() { return Scripted("a=1@0 a=2@1 a=3@15 a=4@16 a=5@8"); }

Cases DiscardingCases() {
  return {
      {"how/discarding/each_pane_has_what_is_new",
       FivePanes() | In(Refining(Fixed(10))) | Group(),
       {"a=1,2", "a=3,4", "a=5", "a=6", "a=7"}},
      {"how/discarding/combine",
       FivePanes() | In(Refining(Fixed(10))) | Total() | Show(kTiming),
       {"a=3 early", "a=7 early", "a=5 on_time", "a=6 late", "a=7 late"}},
      {"how/discarding/merged_session",
       MergingPanes() | In(Refining(Session(10))) | Group() | Show(kWindow),
       {"a=1,2 [0,11)", "a=3,4 [15,26)", "a=5 [0,26)"}},
      {"how/discarding/panes_add_up_downstream",
       FivePanes() | In(Refining(Fixed(10))) | Total() | In(Fixed(1000)) | Total(),
       {"a=28"}},
  };
}

Cases AccumulatingCases() {
  const Step accumulating = In(Refining(Fixed(10)).Accumulating());
  return {
      {"how/accumulating/each_pane_has_all_so_far",
       FivePanes() | accumulating | Group(),
       {"a=1,2", "a=1,2,3,4", "a=1,2,3,4,5", "a=1,2,3,4,5,6", "a=1,2,3,4,5,6,7"}},
      {"how/accumulating/combine",
       FivePanes() | accumulating | Total(),
       {"a=3", "a=10", "a=15", "a=21", "a=28"}},
      {"how/accumulating/merged_session",
       MergingPanes() | In(Refining(Session(10)).Accumulating()) | Group() | Show(kWindow),
       {"a=1,2 [0,11)", "a=3,4 [15,26)", "a=1,2,3,4,5 [0,26)"}},
      {"how/accumulating/late_element_joins_two_sessions",
       Scripted("a=1@0 a=2@15 watermark:30 a=3@8") |
           In(Session(10).WithAllowedLateness(Duration(100)).Accumulating()) | Group() |
           Show(kWindow | kTiming),
       {"a=1 [0,10) on_time", "a=2 [15,25) on_time", "a=1,2,3 [0,25) late"}},
      {"how/accumulating/keys_and_windows_stay_apart",
       Scripted("a=1@1 b=2@1 a=3@11 a=4@2 a=5@3") | accumulating | Group() | Show(kTiming),
       {"a=1,4 early", "a=1,4,5 on_time", "b=2 on_time", "a=3 on_time"}},
      {"how/accumulating/second_grouping_counts_each_pane",
       Scripted("a=1 watermark:10 a=2") |
           In(Fixed(10).WithAllowedLateness(Duration(100)).Accumulating()) | Total() | Group(),
       {"a=1", "a=1,3"}},
      {"how/accumulating/last_pane_of_bounded_input_has_all",
       Given("a=1 a=2 a=3") |
           In(Fixed(10)
                  .Triggering(AfterWatermark().WithEarlyFirings(AfterCount(1)))
                  .Accumulating()) |
           Group() | LastPane(),
       {"a=1,2,3"}},
  };
}

Cases PaneCases() {
  const Step panes = FivePanes() | In(Refining(Fixed(10))) | Group();
  return {
      {"how/panes/the_only_one_is_first_and_last",
       Given("a=1") | In(Fixed(10)) | Group() | Show(kIndex | kOnTime | kEnds),
       {"a=1 #0 on_time#0 first last"}},
      {"how/panes/are_numbered",
       panes | Show(kIndex),
       {"a=1,2 #0", "a=3,4 #1", "a=5 #2", "a=6 #3", "a=7 #4"}},
      {"how/panes/are_numbered_again_from_the_one_on_time",
       panes | Show(kOnTime),
       {"a=1,2 on_time#-1", "a=3,4 on_time#-1", "a=5 on_time#0", "a=6 on_time#1", "a=7 on_time#2"}},
      {"how/panes/last_is_the_one_at_expiry",
       Scripted("a=1 a=2 a=3 a=4 a=5") | In(Fixed(10).Triggering(Repeatedly(AfterCount(2)))) |
           Group() | Show(kEnds),
       {"a=1,2 first", "a=3,4", "a=5 last"}},
      {"how/panes/last_is_the_one_that_finishes_the_trigger",
       Scripted("a=1 a=2") | In(Fixed(10).Triggering(AfterCount(2))) | Group() |
           Show(kTiming | kEnds),
       {"a=1,2 early first last"}},
      {"how/panes/survive_a_reshuffle",
       panes | Shuffle() | Show(kTiming | kIndex),
       {"a=1,2 early #0", "a=3,4 early #1", "a=5 on_time #2", "a=6 late #3", "a=7 late #4"}},
      {"how/panes/all_have_the_time_of_the_windows_end",
       panes | Show(kTime),
       {"a=1,2 @9", "a=3,4 @9", "a=5 @9", "a=6 @9", "a=7 @9"}},
      {"how/panes/each_has_its_own_earliest_time_unless_late",
       FivePanes() | In(Refining(Fixed(10)).WithOutputTime(OutputTime::kEarliest)) | Group() |
           Show(kTime),
       {"a=1,2 @1", "a=3,4 @4", "a=5 @5", "a=6 @9", "a=7 @9"}},
  };
}

Cases EmptyPaneCases() {
  const auto panes = [](const WindowInto<FixedWindows>& windows, EmptyPanes empty) {
    return Scripted("a=1 a=2 watermark:10 watermark:200") |
           In(Refining(windows).WithEmptyPanes(empty)) | Group() | Show(kTiming | kEnds);
  };
  return {
      {"how/empty_panes/on_time",
       panes(Fixed(10), {.on_time = true, .final = false}),
       {"a=1,2 early first", "a= on_time"}},
      {"how/empty_panes/none",
       panes(Fixed(10), {.on_time = false, .final = false}),
       {"a=1,2 early first"}},
      {"how/empty_panes/final",
       panes(Fixed(10), {.on_time = true, .final = true}),
       {"a=1,2 early first", "a= on_time", "a= late last"}},
      {"how/empty_panes/repeat_what_has_accumulated",
       panes(Fixed(10).Accumulating(), {.on_time = true, .final = true}),
       {"a=1,2 early first", "a=1,2 on_time", "a=1,2 late last"}},
  };
}

}  // namespace

Cases HowCases() {
  return Concatenate({DiscardingCases(), AccumulatingCases(), PaneCases(), EmptyPaneCases()});
}

}  // namespace joist::internal::conformance
