#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "random_program.h"

namespace joist::test {
namespace {

using Groups = std::map<int64_t, std::vector<int64_t>>;

Groups GroupsOf(const Rows& rows) {
  Groups groups;
  for (const auto& [key, value] : rows) groups[key].push_back(value);
  return groups;
}

Rows MixedWith(Rows rows, int64_t number) {
  for (Row& row : rows) row.second = Mix(row.second, number);
  return rows;
}

Rows CoGroup(const Functions& functions, const Rows& left, const Rows& right) {
  std::map<int64_t, std::array<std::vector<int64_t>, 2>> groups;
  for (const auto& [key, value] : left) groups[key][0].push_back(value);
  for (const auto& [key, value] : right) groups[key][1].push_back(value);
  Rows rows;
  for (const auto& [key, sides] : groups) {
    rows.emplace_back(key, Mix(functions.Summarize(sides[0]), functions.Summarize(sides[1])));
  }
  return rows;
}

Rows LookUp(const Functions& functions, Rows rows, const Rows& side) {
  Groups groups = GroupsOf(side);
  for (auto& [key, value] : rows) value = Mix(value, functions.Summarize(groups[key]));
  return rows;
}

std::vector<int64_t> ValuesOf(const Rows& rows) {
  std::vector<int64_t> values;
  for (const Row& row : rows) values.push_back(row.second);
  return values;
}

int64_t SumOf(const std::vector<int64_t>& values) {
  return std::accumulate(values.begin(), values.end(), int64_t{0});
}

Rows FirstOutput(const Step& step, const std::vector<Rows>& inputs) {
  using enum Operation;
  const Functions& functions = step.functions;
  Rows rows;
  const auto append = [&](const Rows& more) { rows.insert(rows.end(), more.begin(), more.end()); };
  switch (step.operation) {
    case kCreate:
      return step.created;
    case kMap:
      for (const Row& row : inputs[0]) rows.push_back(functions.Map(row));
      break;
    case kFlatMap:
      for (const Row& row : inputs[0]) append(functions.FlatMap(row));
      break;
    case kFilter:
    case kFork:
      rows = inputs[0];
      std::erase_if(rows, [&](const Row& row) { return !functions.Filter(row); });
      break;
    case kFlatten:
    case kReshuffle:
      for (const Rows& input : inputs) append(input);
      break;
    case kGroupByKey:
      for (const auto& [key, values] : GroupsOf(inputs[0])) {
        rows.emplace_back(key, functions.Summarize(values));
      }
      break;
    case kCombinePerKey:
      for (const auto& [key, values] : GroupsOf(inputs[0])) rows.emplace_back(key, SumOf(values));
      break;
    case kCoGroupByKey:
      return CoGroup(functions, inputs[0], inputs[1]);
    case kSideSingleton:
      return MixedWith(inputs[0], SumOf(ValuesOf(inputs[1])));
    case kSideIterable:
      return MixedWith(inputs[0], functions.Summarize(ValuesOf(inputs[1])));
    case kSideMultimap:
      return LookUp(functions, inputs[0], inputs[1]);
  }
  return rows;
}

}  // namespace

int64_t Mix(int64_t a, int64_t b) {
  uint64_t bits = (static_cast<uint64_t>(a) + 1) * 0x9e3779b97f4a7c15 + static_cast<uint64_t>(b);
  bits = (bits ^ (bits >> 32)) * 0xbf58476d1ce4e5b9;
  return static_cast<int64_t>(bits >> 33);
}

Rows Functions::FlatMap(const Row& row) const {
  Rows rows(Mix(row.second, salt) % 4);
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = Map({row.first + i, row.second + i});
  return rows;
}

void Interpret(const Step& step, std::vector<Rows>& collections) {
  std::vector<Rows> inputs;
  inputs.reserve(step.inputs.size());
  for (const size_t input : step.inputs) inputs.push_back(collections[input]);
  collections.push_back(FirstOutput(step, inputs));
  if (step.operation != Operation::kFork) return;

  Rows& others = collections.emplace_back();
  for (const Row& row : inputs[0]) {
    if (!step.functions.Filter(row)) others.push_back(step.functions.Map(row));
  }
}

}  // namespace joist::test
