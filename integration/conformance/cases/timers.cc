// Timers in event time and in processing time, and the callback at a window's expiry.

#include "cases/cases.h"
#include "joist/model/format.h"
#include "joist/state.h"

namespace joist::internal::conformance {
namespace {

// See Timers().
struct RunCommands {
  void Process(const Row& row, Emitter<Row>& /*emit*/) { Run(row.second); }

  void OnTimer(const std::string& key, const FiredTimer& timer, Emitter<Row>& emit) {
    const std::string firing = Format("{}{}{}@{}", timer.name, timer.tag.empty() ? "" : "/",
                                      timer.tag, timer.time.millis());
    Note(firing);
    emit({key, history.Read().value()});
    if (reactions.contains(firing)) Run(reactions.at(firing));
  }

  void Run(const std::string& commands) {
    for (const std::string& text : Words(commands, ';')) {
      const Lines command = Words(text, ':');
      if (command.size() == 1) {
        Note(text);
      } else {
        Change(command);
      }
    }
  }

  void Change(const Lines& command) {
    const Lines name = Words(command[1], '/');
    EventTimer& timer = name[0] == "x" ? x : y;
    TimerOptions options{.tag = name.size() > 1 ? name[1] : ""};
    if (command[0] == "clear") return timer.Clear(options.tag);
    if (command.size() > 3) options.output_timestamp = ParseTime(command[3]);
    timer.Set(ParseTime(command[2]), options);
  }

  void Note(const std::string& word) {
    const std::optional<std::string> earlier = history.Read();
    history.Write(earlier ? Format("{} {}", *earlier, word) : word);
  }

  std::map<std::string, std::string> reactions;
  ValueState<std::string> history{"history"};
  EventTimer x{"x"};
  EventTimer y{"y"};
};

// A row sets a timer that rings after 100 ms, and sets itself again until it has rung as many
// times as the row's value says.
struct Ring {
  static constexpr Duration kDelay{100};

  // The runner's clock is not the worker's.
  static constexpr Duration kSkew{50};

  void Process(const Row& row, Emitter<Row>& /*emit*/) {
    left.Write(std::stoll(row.second));
    bell.SetAfter(kDelay);
  }

  void OnTimer(const std::string& key, const FiredTimer& timer, Emitter<Row>& emit) {
    const int64_t rings = left.Read().value_or(0) - 1;
    left.Write(rings);
    if (rings > 0) bell.SetAfter(kDelay);
    if (WallTime() + kSkew < timer.time) emit({key, "too early"});
    if (rings <= 0) emit({key, "rang"});
  }

  ValueState<int64_t> left{"left"};
  ProcessingTimer bell{"bell"};
};

struct ListAtExpiry {
  void Process(const Row& row, Emitter<Row>& /*emit*/) { values.Add(row.second); }
  void OnWindowExpiration(const std::string& key, Emitter<Row>& emit) const {
    emit({key, List(values.Read())});
  }

  BagState<std::string> values{"values"};
};

Cases SettingCases() {
  return {
      {"timers/setting/fires_once", Given("a=set:x:10 a=set:x:10") | Timers(), {"a=x@10"}},
      {"timers/setting/for_each_key",
       Given("a=set:x:10 b=set:x:20") | Timers(),
       {"a=x@10", "b=x@20"}},
      {"timers/setting/for_each_window",
       Given("a=set:x:5@1 a=set:x:15@11") | In(Fixed(10)) | Timers() | Show(kWindow),
       {"a=x@5 [0,10)", "a=x@15 [10,20)"}},
      {"timers/setting/in_each_of_an_elements_windows",
       Given("a=set:x:15@12") | In(Sliding(20, 10)) | Timers() | Show(kWindow),
       {"a=x@15 [0,20)", "a=x@15 [10,30)"}},
      {"timers/setting/at_the_last_instant_finds_the_state",
       Given("a=row;set:x:9") | In(Fixed(10)) | Timers(),
       {"a=row x@9"}},
      {"timers/setting/the_last_one_wins",
       Given("a=set:x:10;set:x:20 b=set:x:20;set:x:10") | Timers(),
       {"a=x@20", "b=x@10"}},
      {"timers/setting/clear", Given("a=set:x:10;set:y:20;clear:x") | Timers(), {"a=y@20"}},
      {"timers/setting/tags_are_apart",
       Given("a=set:x/p:10;set:x/q:20;set:x/r:30;clear:x/q") | Timers(),
       {"a=x/p@10", "a=x/p@10 x/r@30"}},
      {"timers/setting/again_in_a_later_bundle",
       Scripted("a=set:x:10 b=set:x:20 a=set:x:20 b=set:x:10") | Timers(),
       {"a=x@20", "b=x@10"}},
      {"timers/setting/clear_in_a_later_bundle",
       Scripted("a=set:x:10;set:y:20 a=clear:x") | Timers(),
       {"a=y@20"}},
      {"timers/setting/many_keys",
       Given("set:x:10=300") | CountOut() | Swap() | Timers() | Swap() | Group(),
       {"x@10=0..299"}},
  };
}

Cases OrderCases() {
  const Step both = Given("a=set:x:10;set:y:30");
  return {
      {"timers/order/after_earlier_elements",
       Union({Given("a=set:x:10"), Given("a=row@1"), Given("a=row@2") | Shuffle()}) | Timers(),
       {"a=row row x@10"}},
      {"timers/order/by_time",
       Given("a=set:x:20;set:y:10 b=set:x:10;set:y:20") | Timers(),
       {"a=y@10", "a=y@10 x@20", "b=x@10", "b=x@10 y@20"}},
      {"timers/order/one_sets_itself_again",
       Given("a=set:x:10") | Timers({{"x@10", "set:x:20"}, {"x@20", "set:x:30"}}),
       {"a=x@10", "a=x@10 x@20", "a=x@10 x@20 x@30"}},
      {"timers/order/one_sets_another_before_the_next",
       both | Timers({{"x@10", "set:x:20"}}),
       {"a=x@10", "a=x@10 x@20", "a=x@10 x@20 y@30"}},
      {"timers/order/one_clears_the_next", both | Timers({{"x@10", "clear:y"}}), {"a=x@10"}},
      {"timers/order/one_postpones_the_next",
       both | Timers({{"x@10", "set:y:40"}}),
       {"a=x@10", "a=x@10 y@40"}},
  };
}

Cases TimerWatermarkCases() {
  return {
      {"timers/watermark/is_waited_for",
       Scripted("a=set:x:10@1 watermark:9 a=row@9") | Timers(),
       {"a=row x@10"}},
      {"timers/watermark/fires_those_that_it_passes",
       Scripted("a=set:x:10;set:y:20@1 watermark:11 a=row@12") | Timers(),
       {"a=x@10", "a=x@10 row y@20"}},
      {"timers/watermark/fires_one_that_is_set_behind_it",
       Scripted("watermark:20 a=set:x:10@5 watermark:21 a=row;set:y:30@21") | Timers(),
       {"a=x@10", "a=x@10 row y@30"}},
      {"timers/watermark/fires_while_the_source_runs",
       Live("a=set:x:10@1 watermark:5 pause a=row@6 watermark:11 await:fired") | Timers() |
           Mark("fired"),
       {"a=row x@10", "mark:fired"}},
      {"timers/watermark/output_has_the_timers_time",
       Given("a=set:x:10") | Timers() | Show(kTime),
       {"a=x@10 @10"}},
      {"timers/watermark/output_time_can_be_chosen",
       Given("a=set:x:10:5") | Timers() | Show(kTime),
       {"a=x@10 @5"}},
      {"timers/watermark/is_held_at_the_output_time",
       Scripted("a=set:x:50:5@1 watermark:20 watermark:60") | Timers() | In(Fixed(10)) | Group() |
           Show(kWindow | kTiming),
       {"a=x@50 [0,10) on_time"}},
  };
}

// The source stays open for these, since the model does not say whether the end of a job waits.
Cases ClockCases() {
  const Step ring = Do(Ring()) | Mark("rang");
  return {
      {"timers/processing_time/fires_when_due",
       Live("a=1 await:rang") | ring,
       {"a=rang", "mark:rang"}},
      {"timers/processing_time/one_sets_itself_again",
       Live("a=3 await:rang") | ring,
       {"a=rang", "mark:rang"}},
  };
}

Cases ExpiryCases() {
  const Step list = Do(ListAtExpiry());
  return {
      {"timers/expiry/for_each_key_and_window",
       Given("a=1@1 a=2@2 b=3@3 a=4@11") | In(Fixed(10)) | list | Show(kWindow),
       {"a=1,2 [0,10)", "b=3 [0,10)", "a=4 [10,20)"}},
      {"timers/expiry/of_the_global_window", Given("a=1 a=2") | list, {"a=1,2"}},
      {"timers/expiry/waits_for_the_allowed_lateness",
       Scripted("a=1@1 watermark:15 a=2@2 watermark:20") |
           In(Fixed(10).WithAllowedLateness(Duration(10))) | list,
       {"a=1,2"}},
  };
}

}  // namespace

Step Timers(const std::map<std::string, std::string>& reactions) {
  return Do(RunCommands{reactions});
}

Cases TimerCases() {
  return Concatenate(
      {SettingCases(), OrderCases(), TimerWatermarkCases(), ClockCases(), ExpiryCases()});
}

}  // namespace joist::internal::conformance
