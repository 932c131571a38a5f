#include "joist/host/spilling_store.h"

#include <random>
#include <string>
#include <vector>

#include "catch.h"
#include "joist/host/memory_budget.h"
#include "joist/model/bytes.h"
#include "joist/simulation/simulated_disk.h"
#include "part_codec.h"

namespace joist::internal {
namespace {

using test::HasText;

constexpr uint64_t kKiB = 1024;
constexpr uint64_t kMiB = kKiB * kKiB;

std::string Noise(size_t size) {
  std::mt19937 random(size);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

std::vector<std::string> ReadAll(const StoredParts& parts) {
  std::vector<std::string> contents;
  for (size_t part = 0; part < parts.part_count(); ++part) {
    const absl::StatusOr<PinnedBytes> pinned = parts.Read(part);
    REQUIRE(pinned.status() == absl::OkStatus());
    CHECK(parts.part_size(part) == pinned->bytes.size());
    contents.emplace_back(pinned->bytes);
  }
  return contents;
}

// A store whose job may keep 32 KiB of blocks in memory.
struct SmallStore {
  std::shared_ptr<const StoredParts> Put(std::vector<std::string> parts) {
    absl::StatusOr<std::shared_ptr<const StoredParts>> stored = store.Put(std::move(parts));
    REQUIRE(stored.status() == absl::OkStatus());
    return *stored;
  }

  SimulatedDisk disk;
  MemoryBudget budget{kMiB, 1};
  MemoryAccount account{budget, 64 * kKiB, 1};
  SpillingStore store{account, disk, "/scratch"};
};

TEST_CASE("a preserved block is recovered after a loss of power, wherever it was held") {
  const uint64_t memory = GENERATE(kKiB, 64 * kMiB);
  const size_t size = GENERATE(100, 300 * kKiB);
  const std::vector<std::string> parts = {Noise(size), "", std::string(size, 'x')};
  Simulation simulation(memory + size);
  MemoryBudget budget(memory, 1);
  MemoryAccount account(budget, std::nullopt, 1);
  SimulatedDisk disk;
  SpillingStore before(account, disk, "/scratch");
  const std::vector blocks = {*before.Put(parts)};
  const auto never_preserved = before.Put({Noise(size + kKiB)});
  const absl::StatusOr<std::vector<std::string>> records = before.Preserve(blocks);
  REQUIRE(records.status() == absl::OkStatus());

  SimulatedDisk left = disk.AfterPowerLoss(simulation);
  SpillingStore after(account, left, "/scratch");
  auto recovered = after.Recover(blocks[0]->id(), records->at(0));
  REQUIRE(recovered.status() == absl::OkStatus());
  REQUIRE(after.RemoveStrayFiles() == absl::OkStatus());

  CHECK(ReadAll(**recovered) == parts);
  CHECK((*after.Put({"new"}))->id() != blocks[0]->id());
  recovered->reset();
  CHECK(left.files.empty());
}

TEST_CASE("two bundles under a 256 MiB budget may each work in 32 MiB") {
  MemoryBudget budget(256 * kMiB, 2);

  CHECK(MemoryAccount(budget, std::nullopt, 2).working_bytes() == 32 * kMiB);
  CHECK(MemoryAccount(budget, 64 * kMiB, 2).working_bytes() == 8 * kMiB);
  CHECK(MemoryAccount(budget, 1024 * kMiB, 1).working_bytes() == 32 * kMiB);
}

TEST_CASE("jobs share the budget, and get back what they release") {
  MemoryBudget budget(256 * kMiB, 2);
  MemoryAccount first(budget, std::nullopt, 2);
  MemoryAccount second(budget, std::nullopt, 2);

  CHECK_FALSE(first.TryReserve(129 * kMiB));
  CHECK(first.TryReserve(100 * kMiB));
  CHECK_FALSE(second.TryReserve(50 * kMiB));
  first.Release(100 * kMiB);
  CHECK(second.TryReserve(50 * kMiB));
}

TEST_CASE("a job's own limit holds while the budget has room") {
  MemoryBudget budget(256 * kMiB, 2);
  MemoryAccount account(budget, 16 * kMiB, 2);

  CHECK(account.TryReserve(8 * kMiB));
  CHECK_FALSE(account.TryReserve(1));
}

TEST_CASE("a job that takes all it can leaves room for a small one") {
  MemoryBudget budget(256 * kMiB, 2);
  MemoryAccount large(budget, std::nullopt, 2);
  MemoryAccount small(budget, std::nullopt, 2);

  uint64_t taken = 0;
  while (large.TryReserve(64 * kKiB)) taken += 64 * kKiB;

  CHECK(taken > 100 * kMiB);
  CHECK(small.TryReserve(kMiB));
}

TEST_CASE_METHOD(SmallStore, "blocks stay in memory until the budget is spent") {
  auto resident = Put({Noise(20 * kKiB)});
  CHECK(disk.files.empty());

  const auto spilled = Put({Noise(21 * kKiB)});
  CHECK(disk.files.size() == 1);
  CHECK(spilled->id() != resident->id());

  resident.reset();
  resident = Put({Noise(22 * kKiB)});
  CHECK(disk.files.size() == 1);
}

TEST_CASE_METHOD(SmallStore, "a block is charged for its capacity") {
  std::vector<std::string> parts = {Noise(24 * kKiB)};
  parts[0].reserve(48 * kKiB);

  const auto block = Put(std::move(parts));

  CHECK(disk.files.size() == 1);
}

TEST_CASE_METHOD(SmallStore, "pinned bytes outlive their block, and are charged until unpinned") {
  PinnedBytes pinned = *Put({Noise(20 * kKiB)})->Read(0);

  CHECK(pinned.bytes == Noise(20 * kKiB));
  CHECK_FALSE(account.TryReserve(20 * kKiB));
  pinned = {};
  CHECK(account.TryReserve(20 * kKiB));
}

TEST_CASE_METHOD(SmallStore, "a spilled block is compressed, reads back, and frees its file") {
  const std::vector<std::string> parts = {"", std::string(kMiB, 'a'), "x", Noise(5000), ""};

  auto block = Put(parts);

  CHECK(ReadAll(*block) == parts);
  CHECK(disk.used_bytes() > 5000);
  CHECK(disk.used_bytes() < 10'000);
  CHECK(store.spilled_bytes() == disk.used_bytes());
  block.reset();
  CHECK(disk.files.empty());
}

TEST_CASE_METHOD(SmallStore, "after a part that does not shrink, compression rests and resumes") {
  std::vector<std::string> parts(200, std::string(10'000, 'a'));
  parts.front() = Noise(10'000);

  const auto block = Put(parts);

  CHECK(ReadAll(*block) == parts);
  CHECK(disk.used_bytes() > 10 * 10'000);
  CHECK(disk.used_bytes() < 50 * 10'000);
}

TEST_CASE_METHOD(SmallStore, "a full disk is reported with the path, and leaves no file") {
  disk.capacity = 1000;

  const absl::Status status = store.Put({Noise(40 * kKiB)}).status();

  CHECK(absl::IsResourceExhausted(status));
  CHECK_THAT(status.ToString(), HasText("/scratch/") && HasText("No space left on device"));
  CHECK(disk.files.empty());
}

TEST_CASE_METHOD(SmallStore, "a flipped bit anywhere in a spill file is detected") {
  const auto block = Put({std::string(40 * kKiB, 'a'), Noise(100)});
  auto& [path, contents] = *disk.files.begin();

  for (char& byte : contents) {
    byte ^= 1;
    absl::Status status = block->Read(0).status();
    status.Update(block->Read(1).status());
    CHECK(absl::IsDataLoss(status));
    CHECK_THAT(status.ToString(), HasText(path) && HasText("checksum"));
    byte ^= 1;
  }
}

TEST_CASE_METHOD(SmallStore, "a record with impossible sizes is refused, and takes no memory") {
  const auto block = Put({std::string(40 * kKiB, 'a')});
  const std::string& file = disk.files.begin()->second;
  const auto recover = [&](uint64_t size, uint64_t stored_size) {
    ByteWriter record;
    record.PutByte(1);
    record.PutVarint(size);
    record.PutVarint(stored_size);
    record.PutBigEndian(Checksum(file));
    return store.Recover(block->id(), record.view());
  };
  store.set_keeps_files(true);

  CHECK(recover(40 * kKiB, file.size()).value()->Read(0).ok());
  CHECK(absl::IsDataLoss(recover(uint64_t{1} << 60, file.size()).value()->Read(0).status()));
  CHECK(absl::IsDataLoss(recover(41 * kKiB, file.size()).value()->Read(0).status()));
  CHECK(absl::IsDataLoss(recover(40 * kKiB, 41 * kKiB).status()));
  CHECK(absl::IsDataLoss(recover(~uint64_t{0}, ~uint64_t{0}).status()));
}

TEST_CASE_METHOD(SmallStore, "a truncated or missing spill file is named") {
  const auto block = Put({Noise(40 * kKiB), Noise(100)});
  const std::string path = disk.files.begin()->first;

  disk.files[path].pop_back();
  CHECK(block->Read(0).ok());
  CHECK_THAT(block->Read(1).status().ToString(), HasText(path) && HasText("truncated"));

  disk.files.clear();
  CHECK_THAT(block->Read(0).status().ToString(), HasText(path) && HasText("No such file"));
}

TEST_CASE_METHOD(SmallStore, "a cancelled store refuses all work") {
  const auto resident = Put({"small"});
  const auto spilled = Put({Noise(40 * kKiB)});

  store.Cancel();

  CHECK(absl::IsCancelled(resident->Read(0).status()));
  CHECK(absl::IsCancelled(spilled->Read(0).status()));
  CHECK(absl::IsCancelled(store.Put({"more"}).status()));
}

}  // namespace
}  // namespace joist::internal
