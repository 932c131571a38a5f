#include "testing/assertions.h"

#include <algorithm>
#include <iterator>
#include <stdexcept>

#include "joist/harness/user_metrics.h"
#include "joist/model/format.h"
#include "joist/testing/assert_that.h"

namespace joist::internal {
namespace {

constexpr std::string_view kNamespace = "joist";
constexpr std::string_view kPassedAssertions = "passed_assertions";

constexpr size_t kMaxShownElements = 20;
constexpr size_t kMaxShownBytes = 200;

std::string Summarize(std::vector<std::string> elements) {
  if (elements.size() > kMaxShownElements) {
    elements[kMaxShownElements] = Format("and {} more", elements.size() - kMaxShownElements);
    elements.resize(kMaxShownElements + 1);
  }
  for (std::string& element : elements) {
    if (element.size() > kMaxShownBytes) element.replace(kMaxShownBytes, element.size(), "...");
  }
  return ShowList('[', elements, ']');
}

// Both are sorted.
std::vector<std::string> Without(const std::vector<std::string>& all,
                                 const std::vector<std::string>& some) {
  std::vector<std::string> rest;
  std::set_difference(all.begin(), all.end(), some.begin(), some.end(), std::back_inserter(rest));
  return rest;
}

bool HasPassed(const TransformNode& assertion, const MetricResults& metrics) {
  const std::string prefix = assertion.name + "/";
  return std::any_of(metrics.counters.begin(), metrics.counters.end(), [&](const auto& counter) {
    return counter.name_space == kNamespace && counter.name == kPassedAssertions &&
           counter.transform.starts_with(prefix) && counter.value > 0;
  });
}

}  // namespace

void CheckSameElements(std::vector<std::string> expected, std::vector<std::string> actual) {
  std::sort(expected.begin(), expected.end());
  std::sort(actual.begin(), actual.end());
  if (actual == expected) return;
  throw std::runtime_error(Format(
      "expected {} elements and found {}: missing {}, extra {}", expected.size(), actual.size(),
      Summarize(Without(expected, actual)), Summarize(Without(actual, expected))));
}

void ThrowPredicateIsFalse(std::vector<std::string> elements) {
  std::sort(elements.begin(), elements.end());
  throw std::runtime_error(Format("the predicate is false for {}", Summarize(std::move(elements))));
}

void CountPassedAssertion() {
  static const Counter passed(kNamespace, kPassedAssertions);
  passed.Add();
}

std::optional<std::string> FindUnprovenAssertion(const Graph& graph, const MetricResults& metrics) {
  for (const TransformNode& node : graph.transforms()) {
    if (!node.is_assertion || HasPassed(node, metrics)) continue;
    return Format("'{}' ({}): the assertion never ran, or the runner reports no committed metrics",
                  node.name, node.applied_at);
  }
  return std::nullopt;
}

}  // namespace joist::internal
