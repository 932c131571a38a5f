// User state. An SDK builds value, combining, set and map state on the three kinds that a runner
// serves: bags, multimaps and ordered lists.

#include "joist/state.h"

#include "cases/cases.h"
#include "joist/model/format.h"

namespace joist::internal::conformance {
namespace {

using Text = std::string;
using Reply = std::optional<Text>;

// Each takes a command that was split at ':', and returns what it read.

Reply Perform(BagState<Text>& bag, const Lines& command) {
  if (command[0] == "read") return List(bag.Read());
  if (command[0] == "add") bag.Add(command[1]);
  if (command[0] == "clear") bag.Clear();
  return std::nullopt;
}

Reply Perform(MultimapState<Text, Text>& map, const Lines& command) {
  if (command[0] == "get") return List(map.Get(command[1]));
  if (command[0] == "keys") return List(map.Keys());
  if (command[0] == "add") map.Add(command[1], command[2]);
  if (command[0] == "remove") map.Remove(command[1]);
  if (command[0] == "clear") map.Clear();
  return std::nullopt;
}

Reply Perform(OrderedListState<Text>& list, const Lines& command) {
  if (command[0] == "add") {
    list.Add(ParseTime(command[1]), command[1]);
    return std::nullopt;
  }
  const Timestamp start = command.size() > 1 ? ParseTime(command[1]) : Timestamp::Min();
  const Timestamp end = command.size() > 1 ? ParseTime(command[2]) : Timestamp::Max();
  if (command[0] == "clear") {
    list.Clear(start, end);
    return std::nullopt;
  }
  Lines values;
  for (const auto& entry : list.Read(start, end)) values.push_back(entry.second);
  return Format("{}", fmt::join(values, ","));
}

// Each row runs the first round of commands, with its value in place of '$'. A chain of timers
// then runs the other rounds once for each key and window, so what they read has been through the
// runner. A read in round N emits "N:RESULT". Commands that start with '~' go to a second cell.
template <typename Cell>
struct Rounds {
  void Process(const Row& row, const ElementInfo& info, Emitter<Row>& emit) {
    Run(0, row, info, emit);
  }

  void OnTimer(const Text& key, const FiredTimer& timer, const ElementInfo& info,
               Emitter<Row>& emit) {
    Run((timer.time - StartOfRounds(info)).count(), {key, ""}, info, emit);
  }

  void Run(size_t round, const Row& row, const ElementInfo& info, Emitter<Row>& emit) {
    for (const Text& text : Words(rounds.at(round), ' ')) {
      const bool is_second = text.starts_with('~');
      Lines command = Words(text.substr(is_second ? 1 : 0), ':');
      std::replace(command.begin(), command.end(), Text("$"), row.second);
      if (const Reply reply = Perform(is_second ? second : first, command)) {
        emit({row.first, Format("{}:{}", round, *reply)});
      }
    }
    if (round + 1 < rounds.size()) next.Set(StartOfRounds(info) + Duration(round + 1));
  }

  // Inside the window, and after all rows of these cases.
  static Timestamp StartOfRounds(const ElementInfo& info) {
    return std::min(info.window.end, Timestamp::FromMillis(1'000)) - Duration(10);
  }

  Lines rounds;
  Cell first{"first"};
  Cell second{"second"};
  EventTimer next{"next"};
};

Step Bag(const Lines& rounds) { return Do(Rounds<BagState<Text>>{rounds}); }
Step Multimap(const Lines& rounds) { return Do(Rounds<MultimapState<Text, Text>>{rounds}); }
Step OrderedList(const Lines& rounds) { return Do(Rounds<OrderedListState<Text>>{rounds}); }

template <bool kSorted>
struct NumberRows {
  static constexpr bool kRequiresTimeSortedInput = kSorted;

  void Process(const Row& row, Emitter<Row>& emit) {
    const int64_t number = count.Read().value_or(0) + 1;
    count.Write(number);
    emit({row.first, Format("{}#{}", row.second, number)});
  }

  ValueState<int64_t> count{"count"};
};

Cases ValueCases() {
  return {
      {"state/value/for_each_key",
       Given("a=x b=x a=x a=x") | Number(),
       {"a=x#1", "a=x#2", "a=x#3", "b=x#1"}},
      {"state/value/for_each_window",
       Given("a=x@1 a=x@11 a=x@2") | In(Fixed(10)) | Number() | Show(kWindow),
       {"a=x#1 [0,10)", "a=x#2 [0,10)", "a=x#1 [10,20)"}},
      {"state/value/in_each_of_an_elements_windows",
       Given("a=x@12 a=x@25") | In(Sliding(20, 10)) | Number() | Show(kWindow),
       {"a=x#1 [0,20)", "a=x#1 [10,30)", "a=x#2 [10,30)", "a=x#1 [20,40)"}},
      {"state/value/is_shared_by_several_sources",
       Union({Given("a=x"), Given("a=x"), Given("a=x") | Group()}) | Number(),
       {"a=x#1", "a=x#2", "a=x#3"}},
      {"state/value/is_not_shared_by_transforms", Given("a=x") | Number() | Number(), {"a=x#1#1"}},
      {"state/value/follows_a_change_of_key",
       Given("a=x b=x") | Number() | Rekey("all") | Number(),
       {"all=x#1#1", "all=x#1#2"}},
      {"state/value/many_keys",
       Given("x=300 x=300") | CountOut() | Swap() | Number() | Swap() | Group(),
       {"x#1=0..299", "x#2=0..299"}},
      {"state/value/outlasts_the_bundles_of_a_stream",
       Live("a=x pause a=x pause a=x") | Number(),
       {"a=x#1", "a=x#2", "a=x#3"}},
  };
}

Cases BagCases() {
  const Step one = Given("a=1");
  return {
      {"state/bag/starts_empty", one | Bag({"read"}), {"a=0:"}},
      {"state/bag/keeps_all_values",
       Given("a=1 a=2 a=2 b=3") | Bag({"add:$", "read"}),
       {"a=1:1,2,2", "b=1:3"}},
      {"state/bag/appends_to_what_is_stored",
       one | Bag({"add:1", "add:2", "add:3 read"}),
       {"a=2:1,2,3"}},
      {"state/bag/clear", one | Bag({"add:1", "read clear", "read"}), {"a=1:1", "a=2:"}},
      {"state/bag/clear_and_then_add", one | Bag({"add:1", "clear add:2", "read"}), {"a=2:2"}},
      {"state/bag/two_cells",
       one | Bag({"add:1 ~add:2", "clear", "read ~read"}),
       {"a=2:", "a=2:2"}},
      {"state/bag/clear_leaves_other_windows",
       Given("a=1@1 a=2@101") | In(Fixed(100)) | Bag({"add:$", "read clear"}),
       {"a=1:1", "a=1:2"}},
      {"state/bag/large", Given("a=3000") | CountOut() | Bag({"add:$", "read"}), {"a=1:0..2999"}},
  };
}

Cases MultimapCases() {
  const Step one = Given("a=1");
  return {
      {"state/multimap/values_of_each_key",
       one | Multimap({"add:k:1 add:l:2", "add:k:3", "get:k get:l get:m"}),
       {"a=2:1,3", "a=2:2", "a=2:"}},
      {"state/multimap/keys",
       Given("a=k a=l a=k b=m") | Multimap({"add:$:1", "keys"}),
       {"a=1:k,l", "b=1:m"}},
      {"state/multimap/remove",
       one | Multimap({"add:k:1 add:l:2", "remove:k", "keys get:k"}),
       {"a=2:l", "a=2:"}},
      {"state/multimap/clear",
       one | Multimap({"add:k:1 ~add:l:2", "clear add:m:3", "keys get:k ~keys"}),
       {"a=2:m", "a=2:", "a=2:l"}},
  };
}

Cases OrderedListCases() {
  const Step rows = Given("a=30 a=-5 a=200 a=10");
  return {
      {"state/ordered_list/is_sorted",
       rows | OrderedList({"add:$", "add:20", "read"}),
       {"a=2:-5,10,20,30,200"}},
      {"state/ordered_list/keeps_equal_times",
       Given("a=5 a=5") | OrderedList({"add:$", "add:5", "read"}),
       {"a=2:5,5,5"}},
      {"state/ordered_list/read_a_range",
       rows | OrderedList({"add:$", "read:10:200"}),
       {"a=1:10,30"}},
      {"state/ordered_list/clear_a_range",
       rows | OrderedList({"add:$", "clear:10:200", "read"}),
       {"a=2:-5,200"}},
  };
}

Cases StateInTimeCases() {
  const Step sorted = Do(NumberRows<true>());
  return {
      {"state/time/late_element_finds_the_state",
       Scripted("a=x@1 watermark:15 a=y@2") | In(Fixed(10).WithAllowedLateness(Duration(10))) |
           Number(),
       {"a=x#1", "a=y#2"}},
      {"state/time/element_of_an_expired_window_is_dropped",
       Scripted("a=x@1 watermark:10 a=y@2") | In(Fixed(10)) | Number(),
       {"a=x#1"}},
      {"state/time/sorted_input",
       Given("a=z@30 a=x@10 a=y@20") | sorted,
       {"a=x#1", "a=y#2", "a=z#3"}},
      {"state/time/sorted_input_of_a_stream",
       Scripted("a=z@30 a=x@10 watermark:15 a=y@20") | sorted,
       {"a=x#1", "a=y#2", "a=z#3"}},
  };
}

}  // namespace

Step Number() { return Do(NumberRows<false>()); }

Cases StateCases() {
  return Concatenate(
      {ValueCases(), BagCases(), MultimapCases(), OrderedListCases(), StateInTimeCases()});
}

}  // namespace joist::internal::conformance
