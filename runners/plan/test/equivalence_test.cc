// Runs random pipelines twice over, on numbers: as they are written, and as their plans say.
#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <utility>

#include "catch.h"
#include "pipeline_builder.h"

namespace joist::internal {
namespace {

using pipeline_pb::PTransform;

// Stands for a multiset of numbers. Each step below is right for any division of its input.
struct Bag {
  friend bool operator==(const Bag&, const Bag&) = default;

  Bag& operator+=(const Bag& other) {
    count += other.count;
    sum += other.sum;
    return *this;
  }

  uint64_t count = 0;
  uint64_t sum = 0;
};

using Bags = std::map<std::string, Bag>;

constexpr Bag kImpulseBag{.count = 1, .sum = 1};

// Combining adds, so it leaves the sum alone wherever it runs.
Bag Grouped(const Bag& input) { return {.count = input.count > 0 ? 1U : 0U, .sum = input.sum}; }

// Applies an SDK's transform, and counts what a user's DoFn sees under its id, as a metric would.
Bag Apply(const std::string& id, const PTransform& transform,
          const std::function<Bag(const std::string& tag)>& read, Bags& seen) {
  Bag main;
  uint64_t side = 0;
  for (const auto& [tag, collection] : transform.inputs()) {
    const Bag input = read(tag);
    if (tag.starts_with("side")) {
      side += input.sum * std::hash<std::string>()(tag);
    } else {
      main += input;
    }
  }
  const std::string& step = transform.spec().urn();
  if (step != urn::kParDo && step != urn::kProcessSized) return main;
  seen[id] += main;
  const uint64_t salt = std::hash<std::string>()(id);
  return {.count = main.count, .sum = main.sum * (salt | 1) + main.count * (salt + side)};
}

void RunAsWritten(const pipeline_pb::Pipeline& pipeline, const std::string& id, Bags& collections,
                  Bags& seen) {
  const PTransform& transform = pipeline.components().transforms().at(id);
  for (const std::string& part : transform.subtransforms()) {
    RunAsWritten(pipeline, part, collections, seen);
  }
  if (!transform.subtransforms().empty()) return;
  const auto read = [&](const std::string& tag) {
    return collections.at(transform.inputs().at(tag));
  };
  Bag output = Apply(id, transform, read, seen);
  if (transform.spec().urn() == urn::kImpulse) output = kImpulseBag;
  if (transform.spec().urn() == urn::kGroupByKey) output = Grouped(output);
  collections[id] = output;
}

class PlanRunner {
 public:
  explicit PlanRunner(const Plan& plan) : plan_(plan) {}

  Bags Run() {
    for (const Stage& stage : plan_.stages) {
      Bag input = stage.kind == Stage::Kind::kImpulse ? kImpulseBag : inputs_[{stage.id, {}}];
      if (stage.kind == Stage::Kind::kGrouping) input = Grouped(input);
      if (stage.program) {
        RunProgram(stage, *stage.program, input);
      } else {
        for (const StageOutput& output : stage.outputs) Send(stage, output, input);
      }
    }
    return seen_;
  }

 private:
  void RunProgram(const Stage& stage, const SdkProgram& program, const Bag& input) {
    descriptor_ = DescriptorOf(program);
    const auto& transforms = descriptor_.transforms();
    collections_ = {{transforms.at(program.source_id).outputs().begin()->second, input}};
    for (const auto& [id, transform] : transforms) {
      for (const auto& [tag, collection] : transform.outputs()) Compute(stage, collection);
    }
    REQUIRE(program.sink_ids.size() == stage.outputs.size());
    for (size_t i = 0; i < stage.outputs.size(); ++i) {
      CHECK(PortCoders(descriptor_, program.sink_ids[i]) == stage.outputs[i].coders);
      const std::string& collection = transforms.at(program.sink_ids[i]).inputs().begin()->second;
      Send(stage, stage.outputs[i], collections_.at(collection));
    }
  }

  Bag Compute(const Stage& stage, const std::string& collection) {
    CHECK(descriptor_.pcollections().contains(collection));
    if (collections_.contains(collection)) return collections_.at(collection);
    for (const auto& entry : descriptor_.transforms()) {
      const PTransform& transform = entry.second;
      if (transform.outputs().empty() || transform.outputs().begin()->second != collection)
        continue;
      CHECK(transform.environment_id() == stage.program.value_or(SdkProgram()).environment_id);
      const auto read = [&](const std::string& tag) {
        return tag.starts_with("side") ? SideInputOf(stage, entry.first, tag)
                                       : Compute(stage, transform.inputs().at(tag));
      };
      collections_[collection] = Apply(entry.first, transform, read, seen_);
    }
    return collections_.at(collection);
  }

  Bag SideInputOf(const Stage& stage, const std::string& transform_id, const std::string& tag) {
    size_t index = 0;
    while (stage.side_inputs.at(index).transform_id != transform_id ||
           stage.side_inputs.at(index).name != tag) {
      ++index;
    }
    return inputs_[{stage.id, index}];
  }

  void Send(const Stage& from, const StageOutput& output, const Bag& bag) {
    for (const Destination& to : output.destinations) {
      const Stage& reader = plan_.stages.at(to.stage);
      CHECK(to.stage > from.id);
      CHECK(output.coders ==
            (to.side_input ? reader.side_inputs.at(*to.side_input).coders : reader.input));
      inputs_[{to.stage, to.side_input}] += bag;
    }
  }

  const Plan& plan_;
  std::map<std::pair<StageId, std::optional<size_t>>, Bag> inputs_;
  Bags seen_;

  // Of the stage that is running.
  fn_pb::ProcessBundleDescriptor descriptor_;
  Bags collections_;
};

std::string AddRandomTransform(PipelineBuilder& p, const Names& earlier, std::mt19937& random) {
  std::string name = "T" + std::to_string(earlier.size());
  const auto any = [&] { return earlier[random() % earlier.size()]; };
  const std::string& input = earlier[earlier.size() - 1 - random() % 3];
  const CoderSpec coder =
      random() % 4 == 0 ? CoderSpec{urn::kKvCoder, "", {kOpaque, kOpaque}} : kPairs;
  switch (random() % 12) {
    case 0:
      return p.Group(name, input);
    case 1:
      return p.CombinePerKey(name, input);
    case 2:
      return p.Reshuffle(name, input);
    case 3:
      return p.Stateful(name, input);
    case 4:
      return p.Splittable(name, input, random() % 2 == 0 ? Names{} : Names{any()});
    case 5:
      return p.Map(name, input, coder, {any(), any()});
    case 6:
      return p.Flatten(name, {input, any()}, coder);
    case 7:
      return p.Flatten(name, {any(), input, any()}, coder);
    case 8:
      p.MoveTo("other", p.Map(name, input, coder));
      return name;
    default:
      return p.Map(name, input, coder);
  }
}

TEST_CASE("at every level, each DoFn of a random pipeline sees exactly its input") {
  const unsigned seed = GENERATE(range(0U, 150U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  PipelineBuilder p;
  Names collections = {p.Source("A"), p.Source("B"), p.Source("C")};
  while (collections.size() < 25) collections.push_back(AddRandomTransform(p, collections, random));

  Bags values;
  Bags expected;
  for (const std::string& root : p.pipeline.root_transform_ids()) {
    RunAsWritten(p.pipeline, root, values, expected);
  }

  for (const Optimization level :
       {Optimization::kOff, Optimization::kFusion, Optimization::kFull}) {
    CAPTURE(level);
    const Plan plan = p.ToPlan(level);
    CHECK((PlanRunner(plan).Run() == expected));
  }
}

}  // namespace
}  // namespace joist::internal
