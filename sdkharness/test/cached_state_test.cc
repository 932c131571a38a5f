#include "bundle/cached_state.h"

#include <map>
#include <memory>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "bundle/step.h"
#include "catch.h"
#include "joist/model/encoded.h"
#include "joist/model/urns.h"
#include "quiet_channel.h"

namespace joist::internal {
namespace {

constexpr size_t kBag = 0;
constexpr size_t kMap = 1;

// The state of one key: a bag and a multimap.
struct Cells {
  friend bool operator==(const Cells&, const Cells&) = default;

  std::string bag;
  std::map<std::string, std::string> map;
};

// Stands in for a runner that commits every write.
class StateChannel final : public QuietChannel {
 public:
  StateChannel() : QuietChannel({}) {}

  EncodedPage ReadState(const StateRequest& request) override {
    ++reads;
    const Cells& cells = stored[request.key];
    if (request.kind == StateRequest::Kind::kBag) return {.data = cells.bag};
    EncodedPage page;
    for (const auto& [map_key, values] : cells.map) {
      if (request.kind == StateRequest::Kind::kMultimapKeys) page.data += map_key;
      if (map_key == request.map_key) page.data = values;
    }
    return page;
  }

  // Answers all but the last, as a runner does whose reply is full.
  std::vector<std::string> ReadSomeState(const std::vector<StateRequest>& requests) override {
    std::vector<std::string> values;
    for (size_t i = 0; i + 1 < requests.size(); ++i) values.push_back(stored[requests[i].key].bag);
    return values;
  }

  void WriteState(const std::vector<StateRequest>& requests) override {
    for (const StateRequest& request : requests) {
      Cells& cells = stored[request.key];
      const bool appends = request.operation == StateRequest::Operation::kAppend;
      if (request.kind == StateRequest::Kind::kBag) {
        cells.bag = appends ? cells.bag + request.data : "";
      } else if (request.kind == StateRequest::Kind::kMultimapKeys) {
        cells.map.clear();
      } else if (appends) {
        cells.map[request.map_key] += request.data;
      } else {
        cells.map.erase(request.map_key);
      }
    }
  }

  std::map<std::string, Cells> stored;
  int reads = 0;
};

struct CacheRig {
  CacheRig() { scope.channel = &channel; }

  // Runs a bundle that reads the bag of `key` and then appends to it.
  std::string ReadAndAppend(const std::string& token, const std::string& key,
                            const std::string& value) {
    state.StartBundle(token);
    state.Enter(key, {});
    std::string seen(state.Read({kBag}));
    state.Append({kBag}, value);
    state.FinishBundle();
    return seen;
  }

  const CoderSpec number = Codec<int>::Spec();
  const StepSpec spec{
      .coders = {Codec<std::pair<int, int>>::Spec(), {.urn = urn::kGlobalWindowCoder}}};
  StateChannel channel;
  BundleScope scope;
  Step step{spec, scope};
  CachedState state{
      step,
      number,
      {{CellSpec::Kind::kBag, "bag", number}, {CellSpec::Kind::kMultimap, "map", number, number}}};
};

TEST_CASE("state is read once under one token, and again under another or none") {
  CacheRig rig;
  rig.ReadAndAppend("first", "k", "a");
  CHECK(rig.ReadAndAppend("first", "k", "b") == "a");
  CHECK(rig.channel.reads == 1);
  CHECK(rig.channel.stored["k"].bag == "ab");

  for (const std::string token : {"second", "", ""}) {
    const std::string elsewhere = "after " + std::to_string(rig.channel.reads);
    rig.channel.stored["k"].bag = elsewhere;
    CHECK(rig.ReadAndAppend(token, "k", "c") == elsewhere);
  }
}

TEST_CASE("a large cache is not kept, but rewriting one value does not make it large") {
  const bool grows = GENERATE(false, true);
  CacheRig rig;
  for (int bundle = 0; bundle < 40; ++bundle) {
    rig.state.StartBundle("token");
    rig.state.Enter("k", {});
    rig.state.Read({kBag});
    if (!grows) rig.state.Clear({kBag});
    rig.state.Append({kBag}, std::string(size_t{1} << 20, 'x'));
    rig.state.FinishBundle();
  }
  CHECK((rig.channel.reads > 1) == grows);
}

TEST_CASE("a bag that one batch has read is fetched ahead for the keys of the next") {
  CacheRig rig;
  rig.channel.stored = {{"b", {"B"}}, {"c", {"C"}}, {"d", {"D"}}};
  rig.state.StartBundle("token");
  rig.state.Enter("b", {});
  rig.state.Append({kBag}, "+");
  REQUIRE_FALSE(rig.state.StartBatch());
  rig.state.Enter("a", {});
  rig.state.Read({kBag});

  REQUIRE(rig.state.StartBatch());
  for (const char* key : {"a", "b", "c", "b", "d"}) rig.state.Expect(key, {});
  rig.state.FetchExpected();

  std::string seen;
  for (const char* key : {"a", "b", "c", "d"}) {
    rig.state.Enter(key, {});
    seen += rig.state.Read({kBag});
  }
  CHECK(seen == "B+CD");
  CHECK(rig.channel.reads == 2);  // Of the first key, and of the one that the reply left out.
}

TEST_CASE("a bag is fetched ahead if some elements read it, but not if very few do") {
  const auto [elements, is_fetched] = GENERATE(table<int, bool>({{10, true}, {100, false}}));
  CacheRig rig;
  rig.state.StartBundle("token");
  for (int i = 0; i < elements; ++i) rig.state.Enter(Encoded(i), {});
  rig.state.Read({kBag});
  CHECK(rig.state.StartBatch() == is_fetched);
}

// Does one random thing to the current key, and the same to its model.
void Exercise(CachedState& state, Cells& model, std::mt19937& random) {
  const std::string map_key = Encoded(static_cast<int>(random() % 3));
  const std::string value = Encoded(static_cast<int>(random() % 100));
  std::vector<std::string> keys;
  switch (random() % 10) {
    case 0:
      model.bag.clear();
      return state.Clear({kBag});
    case 1:
      model.bag += value;
      return state.Append({kBag}, value);
    case 2:
      model.map.clear();
      return state.ClearMap(kMap);
    case 3:
      model.map.erase(map_key);
      return state.Clear({kMap, map_key});
    case 4:
    case 5:
    case 6:
      model.map[map_key] += value;
      return state.Append({kMap, map_key}, value);
    case 7:
      REQUIRE(state.Read({kBag}) == model.bag);
      return;
    case 8:
      REQUIRE(state.Read({kMap, map_key}) ==
              (model.map.contains(map_key) ? model.map[map_key] : ""));
      return;
    default:
      for (const auto& [key, values] : model.map) keys.push_back(key);
      REQUIRE(state.MapKeys(kMap) == keys);
  }
}

TEST_CASE("kept state reads like the standard containers, and every write reaches the runner") {
  const int seed = GENERATE(range(0, 20));
  CAPTURE(seed);
  std::mt19937 random(seed);
  CacheRig rig;
  std::map<std::string, Cells> models;
  for (int bundle = 0; bundle < 200; ++bundle) {
    rig.state.StartBundle(std::to_string(bundle / 10));
    for (auto batches = random() % 3; batches > 0; --batches) {
      std::vector<std::string> keys(random() % 6);
      for (std::string& key : keys) key = Encoded(static_cast<int>(random() % 3));
      if (rig.state.StartBatch()) {
        for (const std::string& key : keys) rig.state.Expect(key, {});
        rig.state.FetchExpected();
      }
      for (const std::string& key : keys) {
        rig.state.Enter(key, {});
        Exercise(rig.state, models[key], random);
      }
    }
    rig.state.FinishBundle();
    for (const auto& [key, model] : models) REQUIRE(rig.channel.stored[key] == model);
  }
}

}  // namespace
}  // namespace joist::internal
