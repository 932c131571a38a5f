// The first byte of an input picks one of the formats of docs/stored-format.md, and the rest is
// read as that. Damage gives a status. What is accepted can be used, and written and read again.

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "durable/job_books.h"
#include "durable/job_keys.h"
#include "harness_checks.h"
#include "joist/host/spilling_store.h"
#include "joist/model/check.h"
#include "joist/model/compact_values.h"
#include "joist/simulation/simulated_disk.h"
#include "joist/stage/memory_store.h"
#include "joist/stage/portable_books.h"
#include "keyed/store_key.h"
#include "keyed/window_record.h"
#include "packed_record.h"
#include "part_codec.h"
#include "storage/block_builder.h"
#include "storage/compact_pages.h"

namespace joist::internal {
namespace {

constexpr uint64_t kAmpleBytes = 1 << 20;

// With no memory, every block goes to a file.
struct StoreOnDisk {
  explicit StoreOnDisk(uint64_t memory_bytes = kAmpleBytes) : budget(memory_bytes, 1) {}

  SimulatedDisk disk;
  MemoryBudget budget;
  MemoryAccount account{budget, std::nullopt, 1};
  SpillingStore blocks{account, disk, "/progress"};
};

void CheckIsDamage(const absl::Status& status) {
  JOIST_CHECK(status.ok() || absl::IsDataLoss(status), status.ToString());
}

void CheckPage(const Page& page) {
  const absl::StatusOr<PinnedBytes> pinned = page.Read();
  CheckIsDamage(pinned.status());
  JOIST_CHECK(!pinned.ok() || pinned->bytes.size() == page.size(), "a page has another size");
}

void CheckBlock(const Block& block) {
  for (const Page& page : PagesOf(block)) CheckPage(page);
}

void CheckSlice(const Slice& slice) {
  JOIST_CHECK(slice.count() >= 0, "a slice ends before it begins");
  if (slice.page.data) CheckPage(slice.page);
}

// Blocks 0 and 1 exist, with one part and with three.
void CheckCommitRecord(std::string_view input) {
  StoreOnDisk store;
  const std::array data{store.blocks.Put({"a"}).value(), store.blocks.Put({"b", "", "c"}).value()};
  const PartsResolver resolve = [&](uint64_t id) { return id < data.size() ? data[id] : nullptr; };
  const absl::StatusOr<CommitRecord> record = DecodeCommitRecord(input, resolve);
  CheckIsDamage(record.status());
  if (!record.ok()) return;

  for (const OutputBlock& output : record->outputs) CheckBlock(output.block);
  for (const WaitingBlock& waiting : record->waiting) CheckBlock(waiting.block);
  for (const Slice& slice : record->consumed) CheckSlice(slice);
  for (const DeferredSlice& residual : record->residuals) CheckSlice(residual.slice);
  for (const SideWindow& side : record->side_windows) std::ranges::for_each(side.pages, CheckPage);
  const std::string bytes = EncodeCommitRecord(*record);
  JOIST_CHECK(EncodeCommitRecord(DecodeCommitRecord(bytes, resolve).value()) == bytes,
              "a commit record changed in a round trip");
}

// A type of metric, and then payloads that are added up.
void CheckMetrics(std::string_view input) {
  constexpr std::array kTypes{urn::kSumInt64,    urn::kDistributionInt64,  urn::kLatestInt64,
                              urn::kSumDouble,   urn::kDistributionDouble, urn::kStringSet,
                              urn::kBoundedTrie, urn::kHistogramInt64};
  ByteReader in(input);
  const MetricKey key{.type = kTypes[in.GetByte() % kTypes.size()]};
  MetricSet total;
  while (!in.done()) total.Add(key, std::string(in.GetBytes()));
  const absl::StatusOr<MetricSet> stored = FromBookEntry<MetricSet>(ToBookEntry(total));
  JOIST_CHECK(stored.ok() && stored->payloads() == total.payloads(), "metrics changed");
}

// The row of block 0, the row of an entry that is a Block, and then the file of block 0.
void CheckJobRows(std::string_view input) {
  StoreOnDisk store;
  ByteReader in(input);
  store.disk.rows[JobKey(JobRow::kBlock, uint64_t{0})] = in.GetBytes();
  store.disk.rows[JobKey(JobRow::kBookEntry) + "k"] = in.GetBytes();
  store.disk.files["/progress/0.spill"] = in.GetRaw(in.remaining());

  JobBooks books("");
  const absl::Status status = books.Load(store.disk, store.blocks);
  CheckIsDamage(status);
  if (!status.ok()) return;
  const absl::StatusOr<Block> block = FromBookEntry<Block>(books.Inherited("k").at(0));
  CheckIsDamage(block.status());
  if (block.ok()) CheckBlock(*block);
}

// A size and a stored part, as if its checksum had matched.
void CheckStoredPart(std::string_view input) {
  ByteReader in(input);
  const uint64_t size = in.GetVarint();
  const auto part = DecompressPart(std::string(in.GetRaw(in.remaining())), size);
  CheckIsDamage(part.status());
  JOIST_CHECK(!part.ok() || part->size() == size, "a part has another size");
}

// Where and how to damage a block's file, and then the block's parts. None comes back changed.
void CheckDamagedFile(std::string_view input) {
  ByteReader in(input);
  const uint64_t place = in.GetVarint();
  const uint8_t flips = in.GetByte();
  std::vector<std::string> parts;
  while (!in.done()) parts.emplace_back(in.GetBytes());

  StoreOnDisk store(0);
  const std::array written{store.blocks.Put(parts).value()};
  const std::string row = store.blocks.Preserve(written).value().at(0);
  StoreOnDisk next;
  std::string& file = next.disk.files["/progress/0.spill"];
  file = store.disk.files.at("/progress/0.spill");
  if (!file.empty()) reinterpret_cast<uint8_t&>(file[place % file.size()]) ^= flips;

  const std::shared_ptr<const StoredParts> recovered = next.blocks.Recover(0, row).value();
  JOIST_CHECK(recovered->part_count() == parts.size(), "a block lost parts");
  int damaged = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    const absl::StatusOr<PinnedBytes> part = recovered->Read(i);
    JOIST_CHECK(!part.ok() || part->bytes == parts[i], "a part came back changed");
    if (!part.ok()) ++damaged;
  }
  JOIST_CHECK(damaged == (flips != 0 && !file.empty() ? 1 : 0), "damage is not where it was done");
}

// Pairs of bytes, in the global window or in interval windows.
const WindowedValueLayout& LayoutFor(uint8_t choice) {
  const auto in_window = [](urn::Urn window) {
    const CoderSpec bytes{.urn = urn::kBytesCoder};
    const CoderSpec pairs{.urn = urn::kKvCoder, .components = {bytes, bytes}};
    return WindowedValueLayout::For({pairs, {.urn = window}}).value();
  };
  static const std::array kLayouts{in_window(urn::kGlobalWindowCoder),
                                   in_window(urn::kIntervalWindowCoder)};
  return kLayouts[choice % kLayouts.size()];
}

// Lists values in a form that can be compared.
auto ListInto(std::multiset<std::string>& values) {
  return [&values](const WindowedValueView& value) {
    ByteWriter out;
    PutTimestamp(out, value.timestamp);
    for (const WindowView& window : value.windows) out.PutBytes(window.bytes);
    PutPane(out, value.pane);
    out.PutRaw(value.element);
    values.insert(out.Release());
    return absl::OkStatus();
  };
}

// Both readers of a compact page agree, and its values survive being made into a block again.
void CheckCompactValues(std::string_view compact, const WindowedValueLayout& layout) {
  constexpr int kKeyGroups = 3;
  const Stage grouping{.kind = Stage::Kind::kGrouping};
  StoreOnDisk store;
  std::multiset<std::string> read;
  const Page page{store.blocks.Put({std::string(compact)}).value()};
  const absl::Status status = ForEachInputValue(grouping, page, layout, ListInto(read));
  CheckIsDamage(status);
  const std::optional<std::string> whole = ExpandCompactValues(compact, layout);
  JOIST_CHECK(whole.has_value() == status.ok(), "only one reader takes a compact page");
  if (!whole) return;

  BlockBuilder builder(BlockShape::kKeyedAndCompact, kKeyGroups);
  WindowedValueView value;
  for (ByteReader in(*whole); !in.done(); builder.Add(value)) {
    layout.Read(in, value);
    JOIST_CHECK(in.ok(), "compact values expand to malformed ones");
  }
  std::multiset<std::string> rebuilt;
  const std::vector<Block> blocks{builder.Build(store.blocks).value()};
  JOIST_CHECK(
      ForEachInputValue(grouping, blocks, layout, ListInto(rebuilt)).ok() && rebuilt == read,
      "compact values changed in a round trip");
}

void CheckCompactPage(std::string_view input) {
  ByteReader in(input);
  const WindowedValueLayout& layout = LayoutFor(in.GetByte());
  CheckCompactValues(in.GetRaw(in.remaining()), layout);
}

void CheckCompactChunk(std::string_view input) {
  ByteReader in(input);
  const WindowedValueLayout& layout = LayoutFor(in.GetByte());
  const CompactChunk chunk = CompactChunk::Read(in);
  if (!in.ok()) return;
  ByteWriter out;
  chunk.Write(out);
  ByteReader written(out.view());
  const CompactChunk again = CompactChunk::Read(written);
  JOIST_CHECK(written.ok() && written.done() && again.parts.size() == chunk.parts.size(),
              "a chunk changed in a round trip");
  for (const CompactChunk::Part& part : again.parts) {
    JOIST_CHECK(part.key_group >= 0 && part.key_group < chunk.key_groups, "no such key group");
    CheckCompactValues(part.values, layout);
  }
}

// Returns the record as it is saved again, or nothing if it is damaged.
std::optional<std::string> Resave(std::string_view record) {
  const std::string key = StoreKey(Table::kWindows).Raw("address").Build();
  const std::unique_ptr<OrderedStore> store = MakeMemoryStore(1);
  store->Apply(0, {{key, std::string(record)}}).IgnoreError();
  KeyGroupState state(*store, 0);
  const std::optional<WindowRecord> window = LoadWindow(state, "address");
  CheckIsDamage(state.status());
  JOIST_CHECK(window.has_value() == state.status().ok(), "damage went unreported");
  if (!window) return std::nullopt;
  SaveWindow(state, "address", *window, window->schedule);
  return state.Get(key);
}

void CheckWindowRecord(std::string_view input) {
  const std::optional<std::string> saved = Resave(input);
  JOIST_CHECK(!saved || Resave(*saved) == saved, "a window's record changed in a round trip");
}

// Ids are those of the store, so each time has a new one.
std::optional<std::string> Repack(std::string_view snapshot) {
  StoreOnDisk store;
  const auto books = PackedRecord::Unpack<KeyGroupBooks>(snapshot, store.blocks);
  if (!books.ok()) return std::nullopt;
  std::ranges::for_each(books->input, CheckBlock);
  std::ranges::for_each(books->arrivals, CheckBlock);
  std::ranges::for_each(books->slices, CheckSlice);
  const PackedRecord packed = PackedRecord::Of(ToBookEntry(*books)).value();
  std::string bytes;
  for (const std::string_view piece : packed.pieces()) bytes += piece;
  return bytes;
}

// A cluster engine's snapshot of one key group. Repacking drops unused data, which moves the ids.
void CheckSnapshot(std::string_view input) {
  const std::optional<std::string> once = Repack(input);
  if (!once) return;
  const std::optional<std::string> twice = Repack(*once);
  JOIST_CHECK(twice && Repack(*twice) == twice, "a snapshot changed in a round trip");
}

// make_seeds.py relies on this order.
constexpr std::array kFormats{CheckCommitRecord, CheckMetrics,     CheckJobRows,
                              CheckStoredPart,   CheckDamagedFile, CheckCompactPage,
                              CheckCompactChunk, CheckPacks,       CheckWindowRecord,
                              CheckSnapshot,     CheckSavedBundle};

}  // namespace
}  // namespace joist::internal

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using joist::internal::kFormats;
  if (size == 0) return 0;
  kFormats[data[0] % kFormats.size()]({reinterpret_cast<const char*>(data) + 1, size - 1});
  return 0;
}
