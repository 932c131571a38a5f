// What is computed: ParDo, Flatten, GroupByKey, Combine and side inputs, in the global window.

#include "cases/cases.h"
#include "joist/model/format.h"
#include "joist/transforms/combine.h"
#include "joist/transforms/create.h"

namespace joist::internal::conformance {
namespace {

Step FromImpulse() {
  return Step([](const Scene& scene) {
    return scene.pipeline | Impulse() |
           Map([](const Bytes& bytes) { return Row("size", std::to_string(bytes.data.size())); });
  });
}

Step Times(int count, const Step& step) {
  return count == 1 ? step : step | Times(count - 1, step);
}

// Applies a step whose output nothing reads.
Step Aside(const Step& step) {
  return Step([step](const Scene& scene) {
    step(scene);
    return scene.rows();
  });
}

struct Composite {
  Rows Expand(const Rows& /*rows*/) const { return inner(scene); }

  Step inner;
  Scene scene;
};

Step Inside(const Step& inner) {
  return Step([inner](const Scene& scene) { return scene.rows() | Composite{inner, scene}; });
}

// A ParDo with an output for even values and one for odd ones. No branch leaves an output unread.
Step ByParity(const Step& even, const std::optional<Step>& odd) {
  return Step([=](const Scene& scene) {
    const auto [evens, odds] =
        scene.rows() | ParDo([](const Row& row, Emitter<Row>& to_even, Emitter<Row>& to_odd) {
          (std::stoi(row.second) % 2 == 0 ? to_even : to_odd)(row);
        });
    const auto from = [](const Rows& rows) { return Step([rows](const Scene&) { return rows; }); };
    return (odd ? Union({from(evens) | even, from(odds) | *odd}) : from(evens) | even)(scene);
  });
}

struct EmitAtBundleEnd {
  void Process(const Row& row, Emitter<Row>& /*emit*/) { held.push_back(row); }
  void FinishBundle(Emitter<Row>& emit) {
    for (const Row& row : std::exchange(held, {})) emit(row);
  }

  std::vector<Row> held;
};

Step GroupAndReadTwice() {
  return Step([](const Scene& scene) {
    return scene.rows() | GroupByKey() |
           Map([](const std::pair<std::string, Iterable<std::string>>& group) {
             const std::string first = List(group.second.ToVector());
             return Row(group.first, Format("{} and {}", first, List(group.second.ToVector())));
           });
  });
}

Step GroupAndThenTotal() {
  return Step(
      [](const Scene& scene) { return scene.rows() | GroupByKey() | CombineValues(AddNumbers()); });
}

// Its accumulator has a coder that no runner knows.
struct Average {
  struct Tally {
    int64_t sum = 0;
    int64_t count = 0;
  };

  static Tally CreateAccumulator() { return {}; }
  static void AddInput(Tally& tally, const std::string& value) {
    MergeAccumulators(tally, {std::stoll(value), 1});
  }
  static void MergeAccumulators(Tally& tally, const Tally& other) {
    tally = {tally.sum + other.sum, tally.count + other.count};
  }
  static std::string ExtractOutput(const Tally& tally) {
    return tally.count == 0 ? "none" : std::to_string(tally.sum / tally.count);
  }
};

Cases ParDoCases() {
  return {
      {"what/pardo/impulse_is_one_empty_element", FromImpulse(), {"size=0"}},
      {"what/pardo/one_output_for_each_input",
       Given("a=1 a=1 b=2") | Append("!"),
       {"a=1!", "a=1!", "b=2!"}},
      {"what/pardo/no_output_for_some_inputs", Given("a=1 b=2 c=3") | Only("b"), {"b=2"}},
      {"what/pardo/several_outputs_for_an_input",
       Given("a=2 b=0 c=1") | CountOut(),
       {"a=0", "a=1", "c=0"}},
      {"what/pardo/long_chain", Given("a=") | Times(40, Append("x")) | Length(), {"a=40"}},
      {"what/pardo/two_output_collections",
       Given("a=1 a=2 a=3") | ByParity(Append(" even"), Append(" odd")),
       {"a=1 odd", "a=2 even", "a=3 odd"}},
      {"what/pardo/output_that_nothing_reads",
       Given("a=1 a=2") | ByParity(Same(), std::nullopt),
       {"a=2"}},
      {"what/pardo/outputs_are_grouped_apart",
       Given("a=1 a=2 a=3 a=4") | ByParity(Group(), Group()),
       {"a=1,3", "a=2,4"}},
      {"what/pardo/side_effects_of_a_dead_end_happen",
       Given("a=1") | Aside(Mark("ran")),
       {"a=1", "mark:ran"}},
      {"what/pardo/output_at_the_end_of_a_bundle",
       Given("a=1 b=2") | Do(EmitAtBundleEnd()),
       {"a=1", "b=2"}},
      {"what/pardo/nested_composites",
       Given("a=1") | Inside(Append("x") | Inside(Inside(Group()) | Append("y"))),
       {"a=1xy"}},
      {"what/pardo/empty_composite", Given("a=1") | Inside(Same()) | Append("x"), {"a=1x"}},
  };
}

Cases FlattenCases() {
  return {
      {"what/flatten/two_sources", Union({Given("a=1"), Given("b=2 c=3")}), {"a=1", "b=2", "c=3"}},
      {"what/flatten/one_input", Union({Given("a=1")}), {"a=1"}},
      {"what/flatten/no_input", Union({Union({}), Given("a=1")}), {"a=1"}},
      {"what/flatten/empty_input", Union({Given(""), Given("a=1")}), {"a=1"}},
      {"what/flatten/same_input_twice", Given("a=1") | Union({Same(), Same()}), {"a=1", "a=1"}},
      {"what/flatten/many_inputs", Union(std::vector(20, Given("a=1"))) | Total(), {"a=20"}},
      {"what/flatten/branches_of_one_collection",
       Given("a=1") | Union({Append("x"), Append("y"), Same()}),
       {"a=1x", "a=1y", "a=1"}},
      {"what/flatten/nested",
       Union({Union({Given("a=1"), Given("a=2")}), Union({Given("a=3"), Given("a=4")})}) | Group(),
       {"a=1,2,3,4"}},
      {"what/flatten/read_by_two_transforms",
       Union({Given("a=1"), Given("a=2")}) | Union({Append("x"), Group()}),
       {"a=1x", "a=2x", "a=1,2"}},
      {"what/flatten/of_stages_at_different_depths",
       Given("a=1 a=2") | Union({Same(), Total(), Total() | Append("0") | Total()}) | Group(),
       {"a=1,2,3,30"}},
  };
}

Cases GroupCases() {
  return {
      {"what/group/by_key", Given("a=1 b=2 a=3") | Group(), {"a=1,3", "b=2"}},
      {"what/group/keeps_equal_values", Given("a=1 a=1 a=1") | Group(), {"a=1,1,1"}},
      {"what/group/empty_input", Union({Given("") | Group(), Given("b=1")}), {"b=1"}},
      {"what/group/empty_key", Given("=1 =2 a=3") | Group(), {"=1,2", "a=3"}},
      {"what/group/keys_that_are_prefixes",
       Given("a=bc ab=c abc= a=d") | Group(),
       {"a=d,bc", "ab=c", "abc="}},
      {"what/group/many_keys",
       Given("k=2000 k=2000") | CountOut() | Swap() | Group() | Swap() | Group(),
       {"k,k=0..1999"}},
      {"what/group/many_values", Given("a=10000") | CountOut() | Group(), {"a=0..9999"}},
      {"what/group/value_of_six_megabytes",
       Given("a=6000000") | Inflate() | Group() | Length(),
       {"a=6000000"}},
      {"what/group/values_can_be_read_twice",
       Given("a=1 a=2") | GroupAndReadTwice(),
       {"a=1,2 and 1,2"}},
      {"what/group/again_by_another_key",
       Given("a=1 b=1 c=2") | Group() | Swap() | Group(),
       {"1=a,b", "2=c"}},
      {"what/group/two_groupings_of_one_collection",
       Given("a=1 a=2") | Union({Group(), Group() | Append("!")}),
       {"a=1,2", "a=1,2!"}},
      {"what/group/joins_two_collections",
       Union({Given("a=1 b=2") | Append("L"), Given("a=3 c=4") | Append("R")}) | Group(),
       {"a=1L,3R", "b=2L", "c=4R"}},
      {"what/group/reshuffle_keeps_every_element",
       Given("a=1 a=1 b=2") | Shuffle(),
       {"a=1", "a=1", "b=2"}},
  };
}

Cases CombineCases() {
  return {
      {"what/combine/per_key", Given("a=1 b=5 a=2") | Total(), {"a=3", "b=5"}},
      {"what/combine/empty_input", Union({Given("") | Total(), Given("b=1")}), {"b=1"}},
      {"what/combine/merges_accumulators_of_several_sources",
       Union({Given("a=1 a=2"), Given("a=4"), Given("a=8 b=1")}) | Total(),
       {"a=15", "b=1"}},
      {"what/combine/opaque_accumulator",
       Union({Given("a=2 a=4"), Given("a=12")}) | Apply(CombinePerKey(Average())),
       {"a=6"}},
      {"what/combine/grouped_values", Given("a=1 a=2 b=4") | GroupAndThenTotal(), {"a=3", "b=4"}},
      {"what/combine/two_combiners_of_one_collection",
       Given("a=2 a=4") | Union({Total(), Apply(CombinePerKey(Average()))}),
       {"a=6", "a=3"}},
      {"what/combine/of_combined_values",
       Given("a=1 a=2 b=4") | Total() | Rekey("all") | Total(),
       {"all=7"}},
      {"what/combine/many_values", Given("a=10000") | CountOut() | Total(), {"a=49995000"}},
  };
}

Cases SideInputCases() {
  const Step table = Given("a=1 a=2 b=3");
  return {
      {"what/side_input/iterable",
       Reading(View::kAll, Given("m=x m=y"), table),
       {"m=x sees 1,2,3", "m=y sees 1,2,3"}},
      {"what/side_input/empty", Reading(View::kAll, Given("m=x"), Given("")), {"m=x sees nothing"}},
      {"what/side_input/large",
       Reading(View::kAll, Given("m=x"), Given("s=10000") | CountOut()),
       {"m=x sees 0..9999"}},
      {"what/side_input/is_also_the_main_input",
       Given("a=1 b=2") | Reading(View::kAll, Same(), Same()),
       {"a=1 sees 1,2", "b=2 sees 1,2"}},
      {"what/side_input/is_combined_from_the_main_input",
       Given("a=1 a=2") | Reading(View::kAll, Same(), Total()),
       {"a=1 sees 3", "a=2 sees 3"}},
      {"what/side_input/is_flattened",
       Reading(View::kAll, Given("m=x"), Union({Given("s=1"), Given("s=2")})),
       {"m=x sees 1,2"}},
      {"what/side_input/is_read_after_a_grouping",
       Reading(View::kAll, Given("m=x m=y") | Group(), table),
       {"m=x,y sees 1,2,3"}},
      {"what/side_input/two_in_a_row",
       Reading(View::kAll, Reading(View::kAll, Given("m=x"), Given("s=1")), Given("s=2")),
       {"m=x sees 1 sees 2"}},
      {"what/side_input/has_a_side_input_itself",
       Reading(View::kAll, Given("m=x"), Reading(View::kAll, Given("s=1"), Given("t=2"))),
       {"m=x sees 1 sees 2"}},
      {"what/side_input/multimap",
       Reading(View::kLookUp, Given("a=x b=y"), table),
       {"a=x sees 1,2", "b=y sees 3"}},
      {"what/side_input/multimap_lacks_a_key",
       Reading(View::kLookUp, Given("c=x"), table),
       {"c=x sees nothing"}},
      {"what/side_input/multimap_keys",
       Reading(View::kKeys, Given("m=x"), table),
       {"m=x sees a,b"}},
      {"what/side_input/as_iterable_and_as_multimap",
       table | Union({Reading(View::kAll, Given("b=x"), Same()),
                      Reading(View::kLookUp, Given("b=y"), Same())}),
       {"b=x sees 1,2,3", "b=y sees 3"}},
  };
}

}  // namespace

Cases WhatCases() {
  return Concatenate(
      {ParDoCases(), FlattenCases(), GroupCases(), CombineCases(), SideInputCases()});
}

}  // namespace joist::internal::conformance
