// Random pipelines as plain data, and a naive interpreter that says what they must compute.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace joist::test {

// The one type of element: a key and a value, neither negative.
using Row = std::pair<int64_t, int64_t>;
using Rows = std::vector<Row>;

// A number below 2^31 that depends on both arguments and on their order.
int64_t Mix(int64_t a, int64_t b);

// The user's functions. A pipeline and the interpreter both call them.
struct Functions {
  Row Map(const Row& row) const { return {Mix(row.first, salt) % keys, Mix(row.second, salt)}; }
  Rows FlatMap(const Row& row) const;
  bool Filter(const Row& row) const { return Mix(row.second, salt) % 3 != 0; }

  // Does not depend on the order of the values.
  template <typename Values>
  int64_t Summarize(const Values& values) const {
    int64_t sum = 0;
    for (const int64_t value : values) sum += Mix(value, salt);
    return Mix(sum, salt);
  }

  int64_t salt = 0;
  int64_t keys = 1;
};

enum class Operation : uint8_t {
  kCreate,
  kMap,
  kFlatMap,
  kFilter,
  kFork,  // Two outputs: the rows that pass the filter, and the others, mapped.
  kFlatten,
  kGroupByKey,
  kCombinePerKey,
  kCoGroupByKey,
  kReshuffle,
  kSideSingleton,  // In these three, the second input is the side input.
  kSideIterable,
  kSideMultimap,
};

// Collections are numbered in the order in which steps produce them.
struct Step {
  Operation operation = Operation::kCreate;
  std::vector<size_t> inputs;
  Functions functions;
  Rows created;
};

// Observing a collection adds a reader, which changes the plan. So most are not observed.
enum class Observer : uint8_t {
  kNone,
  kChecksum,   // A DoFn that can be fused, and reports through a metric.
  kAssertion,  // AssertThat, which reads a side input.
};

struct Program {
  std::vector<Step> steps;
  std::vector<Observer> observers;  // One for each collection.
};

// The same seed gives the same program everywhere.
Program RandomProgram(uint64_t seed);

// One line for each step.
std::string Describe(const Program& program);

// Appends the outputs of `step` to `collections`.
void Interpret(const Step& step, std::vector<Rows>& collections);

}  // namespace joist::test
