// A runner has to find the bounds of keys and values in every standard coder, and in unknown ones.

#include <limits>

#include "cases/cases.h"
#include "joist/model/format.h"
#include "joist/model/row_coder.h"
#include "joist/transforms/create.h"
#include "joist/transforms/group_by_key.h"

namespace joist::internal::conformance {
namespace {

struct Purchase {
  static constexpr std::array kFieldNames{"user", "coupon"};

  friend bool operator==(const Purchase&, const Purchase&) = default;

  std::string user;
  std::optional<int64_t> coupon;
};

struct Opaque {
  friend bool operator==(const Opaque&, const Opaque&) = default;

  std::string text;
  int64_t number = 0;
};

template <typename T>
struct EmitEachTwice {
  void Process(const Bytes& /*impulse*/, Emitter<std::pair<T, T>>& emit) const {
    for (const T& sample : samples) {
      const std::pair<T, T> entry(sample, sample);
      emit(entry);
      emit(entry);
    }
  }

  std::vector<T> samples;
};

template <typename T>
struct Identify {
  Row operator()(const std::pair<T, Iterable<T>>& group) const {
    Lines values;
    for (const T& value : group.second) values.push_back(IndexOf(value));
    return {IndexOf(group.first), List(values)};
  }

  std::string IndexOf(const T& value) const {
    return std::to_string(std::find(samples.begin(), samples.end(), value) - samples.begin());
  }

  std::vector<T> samples;
};

// Each sample is a key, with itself twice as the value. Rows name samples by their index.
template <typename T>
Case Grouping(const std::string& name, const std::vector<T>& samples) {
  Lines expected;
  for (size_t i = 0; i < samples.size(); ++i) expected.push_back(Format("{0}={0},{0}", i));
  const Step pipeline([samples](const Scene& scene) {
    return scene.pipeline | Impulse() | ParDo(EmitEachTwice<T>{samples}) | GroupByKey() |
           Map(Identify<T>{samples});
  });
  return {"what/coders/" + name, pipeline, expected};
}

}  // namespace

Cases CoderCases() {
  using Integer = std::numeric_limits<int64_t>;
  using Real = std::numeric_limits<double>;
  return {
      Grouping<int64_t>("varint", {0, -1, 127, 128, Integer::min(), Integer::max()}),
      Grouping<Bytes>("bytes", {{""}, {std::string(2, '\0')}, {"\xff\x80"}}),
      Grouping<std::string>("string", {"", "é", "\U0001F600", std::string(300, 'x')}),
      Grouping<std::pair<bool, double>>("kv_of_bool_and_double",
                                        {{false, 0.5}, {true, 0.5}, {true, Real::infinity()}}),
      Grouping<std::vector<int64_t>>("iterable", {{}, {0}, {0, 0}, {1, -1}}),
      Grouping<std::optional<int64_t>>("nullable", {std::nullopt, 0, 1}),
      Grouping<Purchase>("row", {{"ann", std::nullopt}, {"ann", 0}, {"", 7}}),
      Grouping<Opaque>("unknown_to_the_runner", {{"", 0}, {"a", 1}, {"a", 2}}),
  };
}

}  // namespace joist::internal::conformance
