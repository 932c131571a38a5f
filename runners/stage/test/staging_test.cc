// What a transaction stores: blocks, commit records and keyed state.

#include <string>
#include <vector>

#include "joist/model/compact_values.h"
#include "joist/model/key_group.h"
#include "joist/model/urns.h"
#include "joist/stage/memory_store.h"
#include "stage_driver.h"
#include "storage/compact_pages.h"

namespace joist::internal::kernel_test {
namespace {

using test::HasText;

// Stage 0 is an impulse. Stage 1 is element-wise and stage 2 is stateful.
Plan FanOutPlan(const std::vector<Destination>& destinations) {
  Plan plan = TwoStagePlan(Stage::Kind::kImpulse, IntervalCoders());
  plan.stages.push_back({.id = 2, .kind = Stage::Kind::kStateful, .name = "Keep"});
  plan.stages[0].outputs[0].destinations = destinations;
  return plan;
}

void Output(StageDriver& driver, const std::vector<Value>& values) {
  driver.RunAll([&](Transaction& attempt) { Must(attempt.OnOutput(0, EncodeValues(values))); });
}

TEST_CASE("the hash of a key is XXH3, and its upper half picks the key group") {
  CHECK(HashKey("") == 0x2d06800538d394c2);  // XXH3's published value for no input.
  CHECK(KeyGroupOfHash(0x00000000ffffffff, 128) == 0);
  CHECK(KeyGroupOfHash(0x8000000000000000, 128) == 64);
  CHECK(KeyGroupOfHash(0xffffffff00000000, 128) == 127);
}

TEST_CASE("a keyed destination gets each value in its key group, once for each window") {
  StageDriver driver(FanOutPlan({{.stage = 2}}));
  std::vector<Value> values;
  std::vector<Value> expected;
  for (int i = 0; i < 50; ++i) {
    const std::string key = std::to_string(i);
    values.push_back({key, "v", At(60 - i), {Span(0, 100), Span(10, 110)}});
    expected.push_back({key, "v", At(60 - i), {Span(0, 100)}});
    expected.push_back({key, "v", At(60 - i), {Span(10, 110)}});
  }
  Output(driver, values);

  REQUIRE(driver.emitted.size() == 1);
  const Block& block = driver.emitted[0].block;
  CHECK(block.encoding == Block::Encoding::kByKeyGroup);
  CHECK(block.min_timestamp == At(11));
  CHECK(Sorted(DecodeValues(ContentOf(block), false)) == Sorted(expected));
  for (int group = 0; group < driver.plan.key_groups; ++group) {
    const std::vector<Value> part = DecodeValues(Must(block.data->Read(group)).bytes, false);
    CHECK(std::ssize(part) == block.counts.at(group));
    for (const Value& value : part) CHECK(KeyGroupOf(EncodeBytes(value.key), 8) == group);
  }
}

TEST_CASE("destinations without keys share one block, whose parts are small") {
  StageDriver driver(FanOutPlan({{.stage = 1}, {.stage = 2, .side_input = 0}, {.stage = 1}}));
  const std::vector<Value> values(1'000, {"k", std::string(1'000, 'x'), At(1), {Span(0, 5)}});
  Output(driver, values);

  REQUIRE(driver.emitted.size() == 3);
  const Block& block = driver.emitted[0].block;
  for (const action::Emit& emit : driver.emitted) CHECK(emit.block.data == block.data);
  CHECK((ContentOf(block) == EncodeValues(values)));
  REQUIRE(block.counts.size() == 4);
  CHECK(block.data->part_size(0) < (260 << 10));
}

TEST_CASE("output is stored while the bundle runs, and vanishes with a failed attempt") {
  constexpr size_t kWorkingBytes = 8'000;
  StageDriver driver(FanOutPlan({{.stage = 1}, {.stage = 2}}), {}, kWorkingBytes);
  const size_t stored_before = driver.blocks.counts.stored_bytes;
  const std::string output =
      EncodeValues(std::vector<Value>(2'000, {"k", "v", At(1), {Span(0, 5)}}));
  const auto bundle = driver.TakeBundle();
  auto attempt = driver.Begin(*bundle);
  Must(attempt->OnOutput(0, output));
  CHECK(driver.blocks.counts.stored_bytes > 2 * output.size() - kWorkingBytes);
  CHECK(driver.blocks.counts.largest_put < kWorkingBytes);

  attempt.reset();
  CHECK(driver.blocks.counts.stored_bytes == stored_before);
  CHECK(driver.emitted.empty());

  driver.blocks.put_status = absl::ResourceExhaustedError("the disk is full");
  CHECK(driver.Begin(*bundle)->OnOutput(0, output) == driver.blocks.put_status);
}

TEST_CASE("a worker may cut its output anywhere") {
  const size_t chunk_size = GENERATE(1, 7, 50);
  const std::vector<Value> values = {{"a", "first", At(1), {Span(0, 5)}},
                                     {"b", "second", At(2), {Span(0, 5), Span(1, 6)}}};
  const std::string output = EncodeValues(values);
  StageDriver driver(FanOutPlan({{.stage = 1}}));

  driver.RunAll([&](Transaction& attempt) {
    for (size_t start = 0; start < output.size(); start += chunk_size) {
      Must(attempt.OnOutput(0, output.substr(start, chunk_size)));
    }
  });

  REQUIRE(driver.emitted.size() == 1);
  CHECK(ContentOf(driver.emitted[0].block) == output);
}

// As a harness would send them to a job of `key_groups`.
std::string ChunkOf(const std::vector<Value>& values, int key_groups) {
  std::vector<OpenPart> parts(key_groups);
  CompactHeaders headers;
  for (const Value& value : values) {
    const std::string whole = EncodeValues({value});
    const std::string element = EncodeBytes(value.key) + EncodeBytes(value.value);
    headers.Set(whole.substr(0, whole.size() - element.size()));
    headers.PutValue(element, parts[KeyGroupOf(EncodeBytes(value.key), key_groups)]);
  }
  CompactChunk chunk{.key_groups = key_groups, .min_timestamp = values.front().time};
  for (int i = 0; i < key_groups; ++i) {
    if (parts[i].count > 0) chunk.parts.push_back({i, parts[i].count, parts[i].values.view()});
  }
  ByteWriter out;
  chunk.Write(out);
  return out.Release();
}

TEST_CASE("a compact chunk reaches its key groups, whether or not the job is as it was planned") {
  const int planned_key_groups = GENERATE(8, 3);
  const bool is_bounded = GENERATE(true, false);
  Plan plan = FanOutPlan({{.stage = 2}});
  plan.stages[2].kind = Stage::Kind::kGrouping;
  plan.stages[2].is_bounded = is_bounded;
  StageDriver driver(plan);
  std::vector<Value> values;
  values.reserve(60);
  for (int i = 0; i < 60; ++i) {
    values.push_back({std::to_string(i), "v", At(7 + i / 25), {Span(0, 100), Span(5, 105)}});
  }
  const std::vector<Value> plain(values.begin() + 20, values.begin() + 30);

  driver.RunAll([&](Transaction& attempt) {
    Must(attempt.OnOutput(0, ChunkOf({values.begin(), values.begin() + 20}, planned_key_groups)));
    Must(attempt.OnOutput(0, EncodeValues(plain)));
    Must(attempt.OnOutput(0, ChunkOf({values.begin() + 30, values.end()}, planned_key_groups)));
  });

  const Block& block = driver.emitted.at(0).block;
  const WindowedValueLayout layout = Must(WindowedValueLayout::For(IntervalCoders()));
  std::vector<Value> staged;
  for (int group = 0; group < plan.key_groups; ++group) {
    std::string part(Must(block.data->Read(group)).bytes);
    if (is_bounded) part = ExpandCompactValues(part, layout).value_or("");
    const std::vector<Value> decoded = DecodeValues(part, false);
    CHECK(std::ssize(decoded) == block.counts.at(group));
    for (const Value& value : decoded) CHECK(KeyGroupOf(EncodeBytes(value.key), 8) == group);
    staged.insert(staged.end(), decoded.begin(), decoded.end());
  }
  CHECK(Sorted(staged) == Sorted(values));
  CHECK(block.min_timestamp == At(7));
}

TEST_CASE("compact values that start with no header are damaged") {
  const WindowedValueLayout layout = Must(WindowedValueLayout::For(IntervalCoders()));
  const std::string values = '\0' + EncodeBytes("key") + EncodeBytes("value");
  CountingStore blocks(1'000);
  const Page page{Must(blocks.Put({values}))};
  const auto ignore = [](const WindowedValueView& /*value*/) { return absl::OkStatus(); };

  CHECK_FALSE(ExpandCompactValues(values, layout));
  CHECK(
      absl::IsDataLoss(ForEachInputValue({.kind = Stage::Kind::kGrouping}, page, layout, ignore)));
}

TEST_CASE("a compact chunk that is cut short or names no key group is garbage") {
  StageDriver driver(FanOutPlan({{.stage = 2}}));
  const auto bundle = driver.TakeBundle();
  const std::string chunk = ChunkOf({{"key", "value", At(1), {Span(0, 5)}}}, 8);
  for (size_t size = 8; size < chunk.size(); ++size) {
    CHECK(absl::IsInvalidArgument(driver.Begin(*bundle)->OnOutput(0, chunk.substr(0, size))));
  }
  ByteWriter astray;
  CompactChunk{.key_groups = 8, .parts = {{8, 1, "\1"}}}.Write(astray);
  CHECK(absl::IsInvalidArgument(driver.Begin(*bundle)->OnOutput(0, astray.view())));
}

TEST_CASE("garbage from a worker is a status that names the collection") {
  StageDriver driver(FanOutPlan({{.stage = 1}, {.stage = 2}}));
  const auto bundle = driver.TakeBundle();
  const std::string value = EncodeValues({{"key", "value", At(1), {Span(0, 5)}}});
  for (size_t size = 1; size < value.size(); ++size) {
    const auto attempt = driver.Begin(*bundle);
    ReadAll(*attempt);
    Must(attempt->OnOutput(0, value.substr(0, size)));  // The rest may yet come.
    CHECK_THAT(attempt->Finish({}).status().ToString(), HasText("'Work.out'"));
  }
  const auto attempt = driver.Begin(*bundle);
  CHECK(absl::IsInvalidArgument(attempt->OnOutput(1, value)));
  CHECK(absl::IsInvalidArgument(attempt->OnTimers(0, "")));
  CHECK(absl::IsInvalidArgument(attempt->OnState({}).status()));
}

TEST_CASE("a keyed stage whose input has no keys is refused") {
  Plan plan = FanOutPlan({{.stage = 2}});
  plan.stages[0].outputs[0].coders.element = {urn::kBytesCoder};
  CountingStore blocks(1'000);
  CHECK_THAT(MakeKernel(plan, 0, *MakeMemoryStore(8), blocks, {}).status().ToString(),
             HasText("'Keep' works by key, but 'Work.out'"));
}

CommitRecord FullRecord(const std::shared_ptr<const StoredParts>& data) {
  const Block block{Block::Encoding::kByKeyGroup, At(-4), {1, 0}, data};
  const Slice slice{{data, 1}, 9, 3, 2, 7, 100, Timestamp::Min()};
  CommitRecord record{
      .bundle = 42,
      .outputs = {{{.stage = 5, .side_input = 2}, block}},
      .deltas = {{6, {{"set", "value"}, {"gone", std::nullopt}}, {At(1), At(2), At(3)}}},
      .consumed = {{.key_group = 4, .end = Slice::kOpenEnd}},
      .residuals = {{slice, Duration(250)}},
      .primary = std::vector<Slice>(),
      .waiting = {{block, {{1, "window", At(8)}}}},
      .side_windows = {{"side", {{data, 1}}, {"first"}}}};
  record.metrics.Add({"urn", urn::kSumInt64, {{"label", "x"}}}, "\x05");
  return record;
}

TEST_CASE("a commit record survives encoding") {
  CountingStore blocks(1'000);
  const auto data = Must(blocks.Put({"a", "b"}));
  const CommitRecord record = Must(DecodeCommitRecord(
      EncodeCommitRecord(FullRecord(data)), [&](uint64_t id) { return blocks.Find(id); }));

  CHECK(record.bundle == 42);
  CHECK(record.outputs.at(0).destination == Destination{5, 2});
  const Block& block = record.outputs.at(0).block;
  CHECK((block.encoding == Block::Encoding::kByKeyGroup && block.min_timestamp == At(-4)));
  CHECK((block.counts == std::vector<int64_t>{1, 0} && block.data == data));
  const auto& [key_group, writes, schedule] = record.deltas.at(0);
  CHECK((key_group == 6 && writes.at(0).key == "set" && writes.at(0).value == "value"));
  CHECK((writes.at(1).key == "gone" && !writes.at(1).value));
  CHECK((schedule.event_time == At(1) && schedule.processing_time == At(2) &&
         schedule.hold == At(3)));
  CHECK(record.metrics.payloads() == FullRecord(data).metrics.payloads());
  CHECK((!record.consumed.at(0).page.data && record.consumed.at(0).end == Slice::kOpenEnd));
  const auto& [slice, delay] = record.residuals.at(0);
  CHECK((slice.page.data == data && slice.page.part == 1 && slice.page_values == 9));
  CHECK((slice.key_group == 3 && slice.begin == 2 && slice.end == 7 && slice.bytes == 100));
  CHECK((slice.hold == Timestamp::Min() && delay == Duration(250)));
  CHECK(record.primary.value().empty());
  const MappedWindow& mapped = record.waiting.at(0).windows.at(0);
  CHECK((mapped.side_input == 1 && mapped.window == "window" && mapped.max_timestamp == At(8)));
  const SideWindow& side = record.side_windows.at(0);
  CHECK((side.window == "side" && side.pages.at(0).part == 1 && side.first_keys.at(0) == "first"));
}

TEST_CASE("a commit record that is cut short, or whose block is gone, is refused") {
  CountingStore blocks(1'000);
  auto data = Must(blocks.Put({"a", "b"}));
  const std::string bytes = EncodeCommitRecord(FullRecord(data));
  const PartsResolver resolve = [&](uint64_t id) { return blocks.Find(id); };
  for (size_t size = 0; size < bytes.size(); ++size) {
    CHECK(absl::IsDataLoss(DecodeCommitRecord(bytes.substr(0, size), resolve).status()));
  }
  CHECK(absl::IsDataLoss(DecodeCommitRecord(bytes + "x", resolve).status()));
  data.reset();
  CHECK_THAT(DecodeCommitRecord(bytes, resolve).status().ToString(), HasText("block 0 is missing"));
}

TEST_CASE("a commit record that does not agree with its data is refused") {
  CountingStore blocks(1'000);
  CommitRecord record = FullRecord(Must(blocks.Put({"a", "b"})));
  Block& block = record.outputs.at(0).block;
  Slice& slice = record.residuals.at(0).slice;
  SideWindow& side = record.side_windows.at(0);
  SECTION("a count for a part that is not there") { block.counts.push_back(1); }
  SECTION("a negative count") { block.counts.at(0) = -1; }
  SECTION("a block with no data") { block.data = nullptr; }
  SECTION("a page beyond the last part") { slice.page.part = 2; }
  SECTION("a slice that ends before it begins") { slice.end = slice.begin - 1; }
  SECTION("a negative key group") { slice.key_group = -1; }
  SECTION("a side input's key with no page") { side.first_keys.emplace_back("second"); }
  SECTION("a side input's page with no data") { side.pages.at(0).data = nullptr; }

  const PartsResolver resolve = [&](uint64_t id) { return blocks.Find(id); };
  CHECK(absl::IsDataLoss(DecodeCommitRecord(EncodeCommitRecord(record), resolve).status()));
}

TEST_CASE("the memory store keeps each key group apart and in order") {
  const std::unique_ptr<OrderedStore> store = MakeMemoryStore(2);
  Must(
      store->Apply(0, {{"d", "4"}, {"b", "0"}, {"a", "1"}, {"c", "3"}, {"b", "2"}, {"\xff", "5"}}));
  Must(store->Apply(0, {{"c", std::nullopt}}));
  const auto scan = [&](std::string_view begin, std::string_view end, size_t limit) {
    std::string values;
    Must(store->Scan(0, begin, end, [&](std::string_view, std::string_view value) {
      values += value;
      return values.size() < limit;
    }));
    return values;
  };
  CHECK(scan("", "\xff\xff", 9) == "1245");
  CHECK(scan("b", "d", 9) == "2");
  CHECK(scan("a", "z", 2) == "12");
  CHECK(Must(store->Get(0, "a")) == "1");
  CHECK_FALSE(Must(store->Get(1, "a")));
}

}  // namespace
}  // namespace joist::internal::kernel_test
