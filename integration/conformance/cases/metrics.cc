// The user's metrics, as committed.

#include "cases/cases.h"
#include "joist/harness/user_metrics.h"
#include "joist/model/format.h"

namespace joist::internal::conformance {
namespace {

// Reports each row's value. Its key is "KIND:NAMESPACE:NAME".
struct Report {
  static void Process(const Row& row, Emitter<Row>& emit) {
    const Lines key = Words(row.first, ':');
    const int64_t value = std::stoll(row.second);
    if (key[0] == "counter") Counter(key[1], key[2]).Add(value);
    if (key[0] == "distribution") Distribution(key[1], key[2]).Add(value);
    if (key[0] == "gauge") Gauge(key[1], key[2]).Set(value);
    emit(row);
  }
};

struct CountAtBundleEnd {
  void Process(const Row& /*row*/, Emitter<Row>& /*emit*/) { ++rows; }
  void FinishBundle() { Counter("n", "rows").Add(std::exchange(rows, 0)); }

  int64_t rows = 0;
};

// These cases expect only metrics, so they emit nothing.
Step Quiet() { return Only("nothing"); }
Step Reporting(const std::string& name = "Report") { return Apply(Named(name, ParDo(Report()))); }

std::string Describe(int64_t value) { return std::to_string(value); }
std::string Describe(const DistributionValue& value) {
  return Format("count {} sum {} min {} max {}", value.count, value.sum, value.min, value.max);
}

Lines DescribeAll(const MetricResults& metrics, bool with_transform) {
  Lines lines;
  const auto add = [&](const char* kind, const auto& results) {
    for (const auto& result : results) {
      lines.push_back(Format("{}:{}:{}={}{}", kind, result.name_space, result.name,
                             Describe(result.value),
                             with_transform ? " in " + result.transform : ""));
    }
  };
  add("counter", metrics.counters);
  add("distribution", metrics.distributions);
  add("gauge", metrics.gauges);
  return lines;
}

Lines ByName(const MetricResults& metrics) { return DescribeAll(metrics, false); }
Lines ByTransform(const MetricResults& metrics) { return DescribeAll(metrics, true); }

// The rows are reported under one key, from as many bundles as there are sources.
Step Reports(const std::string& key, const Step& source) {
  return source | Rekey(key) | Reporting() | Quiet();
}

Cases CounterCases() {
  const std::string key = "counter:n:c";
  return {
      {"metrics/counter/adds_up", Reports(key, Given("a=1 a=2 a=4")), {"counter:n:c=7"}, ByName},
      {"metrics/counter/negative", Reports(key, Given("a=1 a=-5")), {"counter:n:c=-4"}, ByName},
      {"metrics/counter/has_64_bits",
       Reports(key, Given("a=9007199254740992 a=1")),
       {"counter:n:c=9007199254740993"},
       ByName},
      {"metrics/counter/over_several_bundles",
       Reports(key, Given("a=10") | CountSplittably({.pause_every = 3})),
       {"counter:n:c=45"},
       ByName},
      {"metrics/counter/after_a_flatten",
       Reports(key, Union({Given("a=1"), Given("a=2") | Group()})),
       {"counter:n:c=3"},
       ByName},
      {"metrics/counter/is_not_inflated_by_progress_reports",
       Reports(key, Given("a=40") | CountSplittably({.work = Duration(10)})),
       {"counter:n:c=780"},
       ByName},
      {"metrics/counter/at_the_end_of_a_bundle",
       Given("a=1 a=2") | Do(CountAtBundleEnd()),
       {"counter:n:rows=2"},
       ByName},
      {"metrics/counter/by_name_and_namespace",
       Given("counter:n:c=1 counter:n:d=2 counter:m:c=4") | Reporting() | Quiet(),
       {"counter:n:c=1", "counter:n:d=2", "counter:m:c=4"},
       ByName},
      {"metrics/counter/by_transform",
       Given("counter:n:c=1") | Reporting("One") | Append("0") | Reporting("Two") | Quiet(),
       {"counter:n:c=1 in One", "counter:n:c=10 in Two"},
       ByTransform},
      {"metrics/counter/leaves_out_a_failed_attempt",
       Given("counter:n:c=5") | Reporting() | FailOnce(Moment::kFinishBundle) | Quiet(),
       {"counter:n:c=5", "mark:failed"},
       ByName},
  };
}

Cases OtherMetricCases() {
  return {
      {"metrics/distribution/of_one_bundle",
       Reports("distribution:n:d", Given("a=4 a=-2 a=10")),
       {"distribution:n:d=count 3 sum 12 min -2 max 10"},
       ByName},
      {"metrics/distribution/over_several_bundles",
       Reports("distribution:n:d",
               Given("a=10") | CountSplittably({.pause_every = 3}) | Append("5")),
       {"distribution:n:d=count 10 sum 500 min 5 max 95"},
       ByName},
      {"metrics/gauge/has_the_value_that_was_set",
       Reports("gauge:n:g", Given("a=7 a=7")),
       {"gauge:n:g=7"},
       ByName},
      {"metrics/gauge/has_the_latest_value",
       Reports("gauge:n:g", Live("a=9 pause a=1 pause a=2")),
       {"gauge:n:g=2"},
       ByName},
  };
}

}  // namespace

Cases MetricCases() { return Concatenate({CounterCases(), OtherMetricCases()}); }

}  // namespace joist::internal::conformance
