// Where in event time: windows and timestamps, on bounded input.

#include "cases/cases.h"

namespace joist::internal::conformance {
namespace {

// The value N is in the window [0, N).
struct UpToValue {
  static std::vector<IntervalWindow> Assign(const Row& row, Timestamp /*time*/) {
    return {{Timestamp(), ParseTime(row.second)}};
  }
};

// Windows of one millisecond. Those of a key that start in the same hundred merge.
struct MergeByHundreds {
  static std::vector<IntervalWindow> Assign(Timestamp time) { return {{time, time + Duration(1)}}; }

  static std::vector<WindowMerge> Merge(const std::vector<IntervalWindow>& sorted) {
    std::vector<WindowMerge> merges;
    for (const IntervalWindow& window : sorted) {
      if (merges.empty() ||
          merges.back().merged.start.millis() / 100 != window.start.millis() / 100) {
        merges.push_back({.merged = window});
      }
      merges.back().merged.end = std::max(merges.back().merged.end, window.end);
      merges.back().parts.push_back(window);
    }
    std::erase_if(merges, [](const WindowMerge& merge) { return merge.parts.size() == 1; });
    return merges;
  }
};

// Fixed windows of 10 ms. As a side input, a main window reads the one before it.
struct LookingBack {
  static constexpr Duration kSize{10};

  static auto Assign(Timestamp time) { return FixedWindows{kSize}.Assign(time); }
  static IntervalWindow SideInputWindow(const IntervalWindow& main) {
    return {main.start - kSize, main.start};
  }
};

Step Windows() { return Group() | Show(kWindow); }

Cases FixedCases() {
  return {
      {"where/fixed/group_by_window",
       Given("a=1@1 a=2@5 a=3@12 b=4@5") | In(Fixed(10)) | Windows(),
       {"a=1,2 [0,10)", "a=3 [10,20)", "b=4 [0,10)"}},
      {"where/fixed/end_is_exclusive",
       Given("a=1@9 a=2@10") | In(Fixed(10)) | Windows(),
       {"a=1 [0,10)", "a=2 [10,20)"}},
      {"where/fixed/offset",
       Given("a=1@3 a=2@12 a=3@13") | In(Fixed(10, 3)) | Windows(),
       {"a=1,2 [3,13)", "a=3 [13,23)"}},
      {"where/fixed/before_the_epoch",
       Given("a=1@-1 a=2@-10 a=3@-11") | In(Fixed(10)) | Windows(),
       {"a=1,2 [-10,0)", "a=3 [-20,-10)"}},
      {"where/fixed/of_one_millisecond",
       Given("a=1@1 a=1@2 a=1@3 a=1@1700000000001") | In(Fixed(1)) | Windows(),
       {"a=1 [1,2)", "a=1 [2,3)", "a=1 [3,4)", "a=1 [1700000000001,1700000000002)"}},
      {"where/fixed/combine",
       Given("a=1@1 a=2@2 a=4@11") | In(Fixed(10)) | Total() | Show(kWindow),
       {"a=3 [0,10)", "a=4 [10,20)"}},
      {"where/fixed/last_for_a_second_grouping",
       Given("a=1@1 b=2@2 a=3@11") | In(Fixed(10)) | Group() | Rekey("all") | Windows(),
       {"all=1,2 [0,10)", "all=3 [10,20)"}},
      {"where/fixed/flatten",
       Union({Given("a=1@1") | In(Fixed(10)), Given("a=2@2 a=3@11") | In(Fixed(10))}) | Windows(),
       {"a=1,2 [0,10)", "a=3 [10,20)"}},
      {"where/fixed/reshuffle",
       Given("a=1@1 a=2@11") | In(Fixed(10)) | Shuffle() | Show(kWindow),
       {"a=1 [0,10)", "a=2 [10,20)"}},
      {"where/fixed/into_larger_windows",
       Given("a=1@1 a=2@11 a=4@21") | In(Fixed(10)) | Group() | In(Fixed(20)) | Windows(),
       {"a=1,2 [0,20)", "a=4 [20,40)"}},
      {"where/fixed/back_into_the_global_window",
       Given("a=1@1 a=2@11") | In(Fixed(10)) | Group() | In(Global()) | Windows(),
       {"a=1,2 global"}},
  };
}

Cases SlidingCases() {
  return {
      {"where/sliding/group_by_window",
       Given("a=1@12 a=2@25") | In(Sliding(20, 10)) | Windows(),
       {"a=1 [0,20)", "a=1,2 [10,30)", "a=2 [20,40)"}},
      {"where/sliding/offset",
       Given("a=1@12") | In(Sliding(10, 5, 1)) | Windows(),
       {"a=1 [6,16)", "a=1 [11,21)"}},
      {"where/sliding/gaps",
       Given("a=1@2 a=2@7 a=3@10") | In(Sliding(5, 10)) | Windows(),
       {"a=1 [0,5)", "a=3 [10,15)"}},
      {"where/sliding/combine",
       Given("a=1@12 a=2@25") | In(Sliding(20, 10)) | Total() | Show(kWindow),
       {"a=1 [0,20)", "a=3 [10,30)", "a=2 [20,40)"}},
      {"where/sliding/reshuffle",
       Given("a=1@12") | In(Sliding(20, 10)) | Shuffle() | Show(kWindow),
       {"a=1 [0,20)", "a=1 [10,30)"}},
  };
}

Cases SessionCases() {
  return {
      {"where/sessions/overlapping_windows_merge",
       Given("a=1@0 a=2@5 a=3@30") | In(Session(10)) | Windows(),
       {"a=1,2 [0,15)", "a=3 [30,40)"}},
      {"where/sessions/touching_windows_stay_apart",
       Given("a=1@0 a=2@10 a=3@19") | In(Session(10)) | Windows(),
       {"a=1 [0,10)", "a=2,3 [10,29)"}},
      {"where/sessions/keys_merge_apart",
       Given("a=1@0 b=2@8 a=3@16") | In(Session(10)) | Windows(),
       {"a=1 [0,10)", "b=2 [8,18)", "a=3 [16,26)"}},
      {"where/sessions/one_element_bridges_two",
       Union({Given("a=1@0 a=3@16"), Given("a=2@8")}) | In(Session(10)) | Windows(),
       {"a=1,2,3 [0,26)"}},
      {"where/sessions/equal_windows",
       Given("a=1@5 a=2@5") | In(Session(10)) | Windows(),
       {"a=1,2 [5,15)"}},
      {"where/sessions/combine",
       Given("a=1@0 a=2@5 a=4@30") | In(Session(10)) | Total() | Show(kWindow),
       {"a=3 [0,15)", "a=4 [30,40)"}},
      {"where/sessions/reshuffle_does_not_merge",
       Given("a=1@0 a=2@5") | In(Session(10)) | Shuffle() | Show(kWindow),
       {"a=1 [0,10)", "a=2 [5,15)"}},
      {"where/sessions/merge_only_once",
       Given("a=1@0 b=2@5") | In(Session(10)) | Group() | Rekey("all") | Windows(),
       {"all=1 [0,10)", "all=2 [5,15)"}},
  };
}

Cases CustomCases() {
  const Step merging = Apply(WindowInto(MergeByHundreds()));
  return {
      {"where/custom/assigned_by_element",
       Given("a=5@1 a=5@2 a=7@1") | Apply(WindowInto(UpToValue())) | Windows(),
       {"a=5,5 [0,5)", "a=7 [0,7)"}},
      {"where/custom/merged_by_the_sdk",
       Given("a=1@10 a=2@90 a=3@110 b=4@50") | merging | Windows(),
       {"a=1,2 [10,91)", "a=3 [110,111)", "b=4 [50,51)"}},
      {"where/custom/merged_for_a_combine",
       Given("a=1@10 a=2@90 a=4@110") | merging | Total() | Show(kWindow),
       {"a=3 [10,91)", "a=4 [110,111)"}},
  };
}

Cases TimestampCases() {
  const Step rows = Given("a=1@5 a=2@2 a=3@7");
  const auto earliest = [](auto windows) {
    return In(windows.WithOutputTime(OutputTime::kEarliest));
  };
  const auto latest = [](auto windows) { return In(windows.WithOutputTime(OutputTime::kLatest)); };
  return {
      {"where/timestamps/survive_a_reshuffle",
       Given("a=1@-3 a=2@7") | Shuffle() | Show(kTime),
       {"a=1 @-3", "a=2 @7"}},
      {"where/timestamps/survive_a_flatten",
       Union({Given("a=1@3"), Given("a=2@7")}) | Show(kTime),
       {"a=1 @3", "a=2 @7"}},
      {"where/timestamps/end_of_window",
       rows | In(Fixed(10)) | Group() | Show(kTime),
       {"a=1,2,3 @9"}},
      {"where/timestamps/end_of_the_global_window",
       rows | Group() | Show(kTime),
       {"a=1,2,3 @9223371950454775"}},
      {"where/timestamps/end_of_a_session",
       rows | In(Session(10)) | Group() | Show(kTime),
       {"a=1,2,3 @16"}},
      {"where/timestamps/earliest",
       rows | earliest(Fixed(10)) | Group() | Show(kTime),
       {"a=1,2,3 @2"}},
      {"where/timestamps/latest", rows | latest(Fixed(10)) | Group() | Show(kTime), {"a=1,2,3 @7"}},
      {"where/timestamps/earliest_of_a_session",
       rows | earliest(Session(10)) | Group() | Show(kTime),
       {"a=1,2,3 @2"}},
      {"where/timestamps/latest_of_a_combine",
       rows | latest(Fixed(10)) | Total() | Show(kTime),
       {"a=6 @7"}},
  };
}

Cases SideInputCases() {
  const Step main = Given("a=x@1 a=y@11") | In(Fixed(10));
  const Step side = Given("a=1@2 b=2@3 a=3@12");
  return {
      {"where/side_input/same_windows",
       Reading(View::kAll, main, side | In(Fixed(10))),
       {"a=x sees 1,2", "a=y sees 3"}},
      {"where/side_input/global",
       Reading(View::kAll, main, side),
       {"a=x sees 1,2,3", "a=y sees 1,2,3"}},
      {"where/side_input/larger_windows",
       Reading(View::kAll, main, Given("s=1@15 s=2@25") | In(Fixed(20))),
       {"a=x sees 1", "a=y sees 1"}},
      {"where/side_input/smaller_windows",
       Reading(View::kAll, main, Given("s=1@2 s=2@7 s=3@17") | In(Fixed(5))),
       {"a=x sees 2", "a=y sees 3"}},
      {"where/side_input/empty_window",
       Reading(View::kAll, main, Given("s=1@12") | In(Fixed(10))),
       {"a=x sees nothing", "a=y sees 1"}},
      {"where/side_input/main_input_in_several_windows",
       Reading(View::kAll, Given("a=x@5") | In(Sliding(20, 10)), side | In(Fixed(10))) |
           Show(kWindow),
       {"a=x sees 1,2 [-10,10)", "a=x sees 3 [0,20)"}},
      {"where/side_input/multimap",
       Reading(View::kLookUp, main, side | In(Fixed(10))),
       {"a=x sees 1", "a=y sees 3"}},
      {"where/side_input/mapped_by_the_sdk",
       Reading(View::kAll, main, side | Apply(WindowInto(LookingBack()))),
       {"a=x sees nothing", "a=y sees 1,2"}},
  };
}

}  // namespace

Cases WhereCases() {
  return Concatenate({FixedCases(), SlidingCases(), SessionCases(), CustomCases(), TimestampCases(),
                      SideInputCases()});
}

}  // namespace joist::internal::conformance
