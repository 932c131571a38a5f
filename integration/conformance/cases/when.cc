// When results are emitted: watermarks, late data and triggers.

#include "cases/cases.h"

namespace joist::internal::conformance {
namespace {

constexpr Duration kMinute{60'000};

// Whether an empty pane is emitted is left to the cases about that.
Step Panes(int details = kTiming) { return Group() | NonEmpty() | Show(details); }

// The window [0, 10) expires at 20.
WindowInto<FixedWindows> Lenient() { return Fixed(10).WithAllowedLateness(Duration(10)); }

Step Firing(const joist::Trigger& trigger) { return In(Fixed(10).Triggering(trigger)) | Panes(); }
Step FiringLeniently(const joist::Trigger& trigger) {
  return In(Lenient().Triggering(trigger)) | Panes();
}

// A runner may fire as often as it likes here, but must deliver each value once.
Cases BoundedCases() {
  const Step rows = Given("a=1 a=2 a=3");
  const Lines each = {"a=1", "a=2", "a=3"};
  const auto delivered = [](const joist::Trigger& trigger) {
    return In(Fixed(10).Triggering(trigger)) | Group() | Ungroup();
  };
  return {
      {"when/bounded/one_pane_on_time", rows | In(Fixed(10)) | Panes(), {"a=1,2,3 on_time"}},
      {"when/bounded/count_trigger_loses_nothing", rows | delivered(Repeatedly(AfterCount(2))),
       each},
      {"when/bounded/processing_time_trigger_loses_nothing",
       rows | delivered(Repeatedly(AfterProcessingTime(kMinute))), each},
      {"when/bounded/trigger_that_never_fires_loses_nothing", rows | delivered(AfterCount(100)),
       each},
      {"when/bounded/never_fires_once_at_expiry",
       rows | In(Global().Triggering(Never())) | Group(),
       {"a=1,2,3"}},
  };
}

Cases WatermarkCases() {
  return {
      {"when/watermark/closes_windows_in_turn",
       Scripted("a=1@1 a=2@11 watermark:10 a=3@12 watermark:20") | In(Fixed(10)) | Panes(),
       {"a=1 on_time", "a=2,3 on_time"}},
      {"when/watermark/at_the_last_instant_leaves_the_window_open",
       Scripted("a=1@1 watermark:9 a=2@9") | In(Fixed(10)) | Panes(),
       {"a=1,2 on_time"}},
      {"when/watermark/element_behind_it_joins_an_open_window",
       Scripted("a=1@7 watermark:5 a=2@2") | In(Fixed(10)) | Panes(),
       {"a=1,2 on_time"}},
      {"when/watermark/is_not_moved_by_elements",
       Scripted("a=1@1 a=2@500 a=3@2") | In(Fixed(10)) | Panes(),
       {"a=1,3 on_time", "a=2 on_time"}},
      {"when/watermark/waits_for_a_growing_session",
       Scripted("a=1@0 watermark:8 a=2@8 watermark:16 a=3@16") | In(Session(10)) |
           Panes(kWindow | kTiming),
       {"a=1,2,3 [0,26) on_time"}},
      {"when/watermark/reaches_a_second_grouping_after_the_panes",
       Scripted("a=1@1 b=2@2 watermark:10") | In(Fixed(10)) | Group() | Rekey("all") | Panes(),
       {"all=1,2 on_time"}},
      {"when/watermark/is_held_by_an_unfired_pane",
       Scripted("a=1@1 watermark:50 watermark:100") |
           In(Fixed(100).WithOutputTime(OutputTime::kEarliest)) | Group() | In(Fixed(10)) |
           Panes(kWindow | kTiming),
       {"a=1 [0,10) on_time"}},
      {"when/watermark/of_a_flatten_is_the_least_of_its_inputs",
       Scripted("a=1@1 watermark:50 watermark:100") |
           Union({In(Fixed(10)), In(Fixed(100).WithOutputTime(OutputTime::kEarliest)) | Group() |
                                     Append("0") | In(Fixed(10))}) |
           Panes(),
       {"a=1,10 on_time"}},
      {"when/watermark/holds_a_main_input_for_its_side_input",
       Scripted("m=x@1 s=1@2 watermark:5 s=2@6 watermark:10") | In(Fixed(10)) |
           Reading(View::kAll, Only("m"), Only("s") | Total()),
       {"m=x sees 3"}},
  };
}

Cases LateCases() {
  return {
      {"when/late/is_dropped_by_default",
       Scripted("a=1@1 watermark:10 a=2@2 a=3@11") | In(Fixed(10)) | Panes(),
       {"a=1 on_time", "a=3 on_time"}},
      {"when/late/fires_a_pane_for_each_element",
       Scripted("a=1@1 watermark:10 a=2@2 a=3@3") | In(Lenient()) | Panes(),
       {"a=1 on_time", "a=2 late", "a=3 late"}},
      {"when/late/is_kept_to_the_last_instant",
       Scripted("a=1@1 watermark:19 a=2@2") | In(Lenient()) | Panes(),
       {"a=1 on_time", "a=2 late"}},
      {"when/late/is_dropped_after_the_allowed_lateness",
       Scripted("a=1@1 watermark:20 a=2@2") | In(Lenient()) | Panes(),
       {"a=1 on_time"}},
      {"when/late/can_be_the_first_pane",
       Scripted("watermark:10 a=1@1") | In(Lenient()) | Panes(),
       {"a=1 late"}},
      {"when/late/is_judged_for_each_window",
       Scripted("watermark:10 a=1@5") | In(Sliding(20, 10)) | Panes(kWindow | kTiming),
       {"a=1 [0,20) on_time"}},
      {"when/late/passes_a_plain_pardo",
       Scripted("watermark:100 a=1@1") | In(Fixed(10)) | Show(kWindow),
       {"a=1 [0,10)"}},
      {"when/late/is_combined",
       Scripted("a=1@1 a=2@2 watermark:10 a=4@3 watermark:20 a=8@4") | In(Lenient()) | Total() |
           Show(kTiming),
       {"a=3 on_time", "a=4 late"}},
      {"when/late/reopens_a_session",
       Scripted("a=1@0 watermark:12 a=2@8 a=3@13") |
           In(Session(10).WithAllowedLateness(Duration(100))) | Panes(kWindow | kTiming),
       {"a=1 [0,10) on_time", "a=2,3 [0,23) on_time"}},
      {"when/late/passes_a_second_grouping",
       Scripted("a=1@1 watermark:10 a=2@2") | In(Lenient()) | Group() | Rekey("all") | Panes(),
       {"all=1 on_time", "all=2 late"}},
  };
}

Cases CountCases() {
  const Repeatedly pairs(AfterCount(2));
  return {
      {"when/count/repeatedly",
       Scripted("a=1 a=2 a=3 a=4 a=5") | Firing(pairs),
       {"a=1,2 early", "a=3,4 early", "a=5 on_time"}},
      {"when/count/once_closes_the_window",
       Scripted("a=1 a=2 a=3") | Firing(AfterCount(2)),
       {"a=1,2 early"}},
      {"when/count/for_each_key",
       Scripted("a=1 b=2 a=3") | Firing(pairs),
       {"a=1,3 early", "b=2 on_time"}},
      {"when/count/for_each_window",
       Scripted("a=1@1 a=2@11 a=3@2") | Firing(pairs),
       {"a=1,3 early", "a=2 on_time"}},
      {"when/count/ignores_the_end_of_the_window",
       Scripted("a=1 watermark:10 a=2") | In(Lenient().Triggering(pairs)) | Panes(0),
       {"a=1,2"}},
      {"when/count/in_the_global_window",
       Scripted("a=1 a=2 a=3") | In(Global().Triggering(pairs)) | Panes(0),
       {"a=1,2", "a=3"}},
      {"when/count/adds_up_when_sessions_merge",
       Scripted("a=1@0 a=2@15 a=3@8 a=4@9") |
           In(Session(10).Triggering(Repeatedly(AfterCount(3)))) | Panes(),
       {"a=1,2,3 early", "a=4 on_time"}},
      {"when/count/before_a_combine",
       Scripted("a=1 a=2 a=4 a=8 a=16") | In(Fixed(10).Triggering(pairs)) | Total(),
       {"a=3", "a=12", "a=16"}},
      {"when/count/always", Scripted("a=1 a=2") | Firing(Always()), {"a=1 early", "a=2 early"}},
  };
}

Cases ProcessingTimeCases() {
  const AfterProcessingTime minute(kMinute);
  return {
      {"when/processing_time/fires_after_the_delay",
       Scripted("a=1 clock:30000 a=2 clock:31000 a=3") | Firing(Repeatedly(minute)),
       {"a=1,2 early", "a=3 on_time"}},
      {"when/processing_time/runs_from_the_first_element_of_each_pane",
       Scripted("a=1 clock:100000 a=2 clock:30000 a=3 clock:31000 a=4") |
           Firing(Repeatedly(minute)),
       {"a=1 early", "a=2,3 early", "a=4 on_time"}},
      {"when/processing_time/for_each_key",
       Scripted("a=1 clock:30000 b=2 clock:31000 a=3 b=4") | Firing(Repeatedly(minute)),
       {"a=1 early", "a=3 on_time", "b=2,4 on_time"}},
      {"when/processing_time/once_closes_the_window",
       Scripted("a=1 clock:61000 a=2") | Firing(minute),
       {"a=1 early"}},
      // Wherever the clock starts, the next full hour is less than 62 minutes after the delay
      // began.
      {"when/processing_time/aligned",
       Scripted("a=1 clock:59000 a=2 clock:3661000 a=3") |
           Firing(Repeatedly(minute.AlignedTo(60 * kMinute))),
       {"a=1,2 early", "a=3 on_time"}},
      {"when/processing_time/passes_a_second_grouping",
       Scripted("a=1 clock:61000 clock:61000 a=2") | In(Fixed(10).Triggering(Repeatedly(minute))) |
           Group() | Rekey("all") | Panes(0),
       {"all=1", "all=2"}},
  };
}

Cases CompositeCases() {
  const AfterProcessingTime minute(kMinute);
  const AfterCount two(2);
  return {
      {"when/composite/early_firings",
       Scripted("a=1 a=2 a=3 watermark:10") | Firing(AfterWatermark().WithEarlyFirings(two)),
       {"a=1,2 early", "a=3 on_time"}},
      {"when/composite/late_firings",
       Scripted("a=1 watermark:10 a=2 a=3 a=4") |
           FiringLeniently(AfterWatermark().WithLateFirings(two)),
       {"a=1 on_time", "a=2,3 late", "a=4 late"}},
      {"when/composite/early_by_the_clock_and_late_by_count",
       Scripted("a=1 a=2 clock:61000 a=3 watermark:10 a=4") |
           FiringLeniently(
               AfterWatermark().WithEarlyFirings(minute).WithLateFirings(AfterCount(1))),
       {"a=1,2 early", "a=3 on_time", "a=4 late"}},
      {"when/composite/without_late_firings_the_window_closes",
       Scripted("a=1 watermark:10 a=2") | FiringLeniently(AfterWatermark()),
       {"a=1 on_time"}},
      {"when/composite/any",
       Scripted("a=1 a=2 a=3 clock:61000 a=4") | Firing(Repeatedly(AfterAny({two, minute}))),
       {"a=1,2 early", "a=3 early", "a=4 on_time"}},
      {"when/composite/all",
       Scripted("a=1 a=2 a=3 clock:61000 a=4 clock:61000 a=5 a=6") |
           Firing(Repeatedly(AfterAll({two, minute}))),
       {"a=1,2,3 early", "a=4,5 early", "a=6 on_time"}},
      {"when/composite/each_in_turn",
       Scripted("a=1 a=2 a=3 a=4 a=5 a=6 a=7") |
           Firing(AfterEach({AfterCount(1), two, Repeatedly(AfterCount(3))})),
       {"a=1 early", "a=2,3 early", "a=4,5,6 early", "a=7 on_time"}},
      {"when/composite/or_finally_a_count",
       Scripted("a=1 a=2 a=3 a=4 a=5 a=6") | Firing(Repeatedly(two).OrFinally(AfterCount(5))),
       {"a=1,2 early", "a=3,4 early", "a=5 early"}},
      {"when/composite/or_finally_the_watermark",
       Scripted("a=1 a=2 a=3 watermark:10 a=4 a=5") |
           FiringLeniently(Repeatedly(two).OrFinally(AfterWatermark())),
       {"a=1,2 early", "a=3 on_time"}},
      {"when/composite/never_waits_for_late_data",
       Scripted("a=1 watermark:10 a=2 watermark:20") | In(Lenient().Triggering(Never())) | Panes(0),
       {"a=1,2"}},
  };
}

// The source goes on only once a pane has come out, so these need a runner that streams.
Cases LiveCases() {
  const Step mark = Mark("pane");
  return {
      {"when/live/window_fires_while_the_source_runs",
       Live("a=1@1 watermark:10 await:pane a=2@11") | In(Fixed(10)) | Panes() | mark,
       {"a=1 on_time", "a=2 on_time", "mark:pane"}},
      {"when/live/late_pane",
       Live("a=1@1 watermark:10 await:pane a=2@2") | In(Lenient()) | Panes(0) | mark,
       {"a=1", "a=2", "mark:pane"}},
      {"when/live/count_trigger",
       Live("a=1 a=2 await:pane a=3") | Firing(Repeatedly(AfterCount(2))) | mark,
       {"a=1,2 early", "a=3 on_time", "mark:pane"}},
      {"when/live/processing_time_trigger",
       Live("a=1 await:pane") | Firing(Repeatedly(AfterProcessingTime(Duration(100)))) | mark,
       {"a=1 early", "mark:pane"}},
  };
}

}  // namespace

Cases WhenCases() {
  return Concatenate({BoundedCases(), WatermarkCases(), LateCases(), CountCases(),
                      ProcessingTimeCases(), CompositeCases(), LiveCases()});
}

}  // namespace joist::internal::conformance
