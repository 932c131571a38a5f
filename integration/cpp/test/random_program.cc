#include "random_program.h"

#include <algorithm>
#include <array>
#include <random>

#include <absl/strings/str_join.h>

#include "joist/model/format.h"

namespace joist::test {
namespace {

using internal::Format;

// In the order of Operation's values.
constexpr std::array kOperationNames = {
    "Create",        "Map",          "FlatMap",       "Filter",       "Fork",
    "Flatten",       "GroupByKey",   "CombinePerKey", "CoGroupByKey", "Reshuffle",
    "SideSingleton", "SideIterable", "SideMultimap"};

constexpr size_t kMostRows = 3'000;

class Generator {
 public:
  explicit Generator(uint64_t seed) : random_(seed) {}

  Program Generate() {
    for (size_t sources = 1 + Below(3); sources > 0; --sources) Add(Operation::kCreate);
    for (size_t steps = 3 + Below(14); steps > 0; --steps) {
      // Flattens give the optimizer most to do.
      const bool flattens = Below(6) == 0;
      Add(flattens ? Operation::kFlatten : static_cast<Operation>(Below(kOperationNames.size())));
    }
    for (const bool is_read : is_read_) program_.observers.push_back(PickObserver(is_read));
    program_.observers.back() = Observer::kAssertion;
    return program_;
  }

 private:
  // The standard distributions differ between libraries.
  size_t Below(size_t limit) { return random_() % limit; }
  int64_t OneOf(const std::vector<int64_t>& choices) { return choices[Below(choices.size())]; }

  // Leaves out a step whose output would be too large.
  void Add(Operation operation) {
    Step step{.operation = operation,
              .functions = {.salt = static_cast<int64_t>(Below(1'000)),
                            .keys = OneOf({1, 5, 40, 40, 500})}};
    if (operation == Operation::kCreate) step.created = RandomRows(step.functions.keys);
    for (size_t count = InputCount(operation); count > 0; --count) {
      const bool repeats = !step.inputs.empty() && Below(6) == 0;
      step.inputs.push_back(repeats ? step.inputs.back() : PickInput());
    }

    Interpret(step, collections_);
    if (collections_.back().size() > kMostRows) {
      collections_.resize(is_read_.size());
      return;
    }
    is_read_.resize(collections_.size());
    for (const size_t input : step.inputs) is_read_[input] = true;
    program_.steps.push_back(std::move(step));
  }

  size_t InputCount(Operation operation) {
    using enum Operation;
    if (operation == kCreate) return 0;
    if (operation == kFlatten) return OneOf({0, 1, 2, 2, 2, 2, 3, 3, 4});
    const bool has_two = operation == kCoGroupByKey || operation == kSideSingleton ||
                         operation == kSideIterable || operation == kSideMultimap;
    return has_two ? 2 : 1;
  }

  // Recent collections make long chains, and the others make fan-out.
  size_t PickInput() {
    const size_t count = collections_.size();
    return count - 1 - Below(Below(2) == 0 ? count : std::min<size_t>(count, 2));
  }

  Rows RandomRows(int64_t keys) {
    Rows rows(OneOf({0, 1, 20, 20, 150, 150, 1'000}));
    for (auto& [key, value] : rows) {
      key = static_cast<int64_t>(Below(keys));
      value = static_cast<int64_t>(Below(100));
    }
    return rows;
  }

  Observer PickObserver(bool is_read) {
    const bool is_observed = Below(10) < (is_read ? 1 : 9);
    if (!is_observed) return Observer::kNone;
    return Below(3) == 0 ? Observer::kAssertion : Observer::kChecksum;
  }

  std::mt19937_64 random_;
  Program program_;
  std::vector<Rows> collections_;
  std::vector<bool> is_read_;
};

}  // namespace

Program RandomProgram(uint64_t seed) { return Generator(seed).Generate(); }

std::string Describe(const Program& program) {
  std::string text;
  size_t next = 0;
  for (const Step& step : program.steps) {
    text += Format("\n{}", next++);
    if (step.operation == Operation::kFork) text += Format(", {}", next++);
    const std::string arguments = step.operation == Operation::kCreate
                                      ? Format("{} rows", step.created.size())
                                      : absl::StrJoin(step.inputs, ", ");
    text += Format(" = {}({})", kOperationNames.at(static_cast<size_t>(step.operation)), arguments);
  }
  return text;
}

}  // namespace joist::test
