#include "joist/simulation/simulated_disk.h"

#include <algorithm>

namespace joist::internal {
namespace {

absl::Status NoSuchFile() { return absl::FailedPreconditionError("No such file or directory"); }
absl::Status NoSpace() { return absl::ResourceExhaustedError("No space left on device"); }

void ApplyTo(SimulatedDisk::Rows& rows, const DatabaseBatch& batch) {
  for (const std::string& prefix : batch.erased_prefixes) {
    rows.erase(rows.lower_bound(prefix), rows.lower_bound(KeyAfterPrefix(prefix)));
  }
  for (const auto& [key, value] : batch.writes) {
    if (value) {
      rows[key] = *value;
    } else {
      rows.erase(key);
    }
  }
}

}  // namespace

absl::Status SimulatedDisk::Write(const std::filesystem::path& file,
                                  std::span<const std::string> pieces) {
  on_step(/*may_wait=*/false);
  files.erase(file.string());
  unsynced_removals.erase(file.string());
  unsynced_contents.insert(file.string());
  unsynced_names.insert(file.string());
  const uint64_t room = capacity - std::min(capacity, used_bytes());
  std::string& contents = files[file.string()];
  for (const std::string& piece : pieces) contents += piece;
  const bool fits = contents.size() <= room;
  if (!fits) contents.resize(room);
  on_step(/*may_wait=*/false);
  return fits ? absl::OkStatus() : NoSpace();
}

absl::StatusOr<std::string> SimulatedDisk::Read(const std::filesystem::path& file, uint64_t offset,
                                                size_t size) {
  const auto found = files.find(file.string());
  if (found == files.end()) return NoSuchFile();
  return found->second.substr(std::min<uint64_t>(offset, found->second.size()), size);
}

absl::Status SimulatedDisk::Remove(const std::filesystem::path& file) {
  auto removed = files.extract(file.string());
  if (removed.empty()) return NoSuchFile();
  unsynced_removals.insert(std::move(removed));
  return absl::OkStatus();
}

absl::Status SimulatedDisk::Sync(const std::filesystem::path& path) {
  on_step(/*may_wait=*/true);
  if (files.contains(path.string())) {
    if (!skips_file_syncs) unsynced_contents.erase(path.string());
  } else if (!skips_directory_syncs) {
    const auto is_inside = [&](const std::string& file) { return file.starts_with(path.string()); };
    std::erase_if(unsynced_names, is_inside);
    std::erase_if(unsynced_removals, [&](const auto& file) { return is_inside(file.first); });
  }
  on_step(/*may_wait=*/true);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> SimulatedDisk::List(
    const std::filesystem::path& directory) {
  std::vector<std::string> names;
  for (const auto& [path, contents] : files) {
    if (path.starts_with(directory.string()))
      names.push_back(std::filesystem::path(path).filename());
  }
  return names;
}

absl::StatusOr<std::optional<std::string>> SimulatedDisk::Get(std::string_view key) const {
  const auto row = rows.find(key);
  if (row == rows.end()) return std::nullopt;
  return row->second;
}

absl::Status SimulatedDisk::Scan(std::string_view begin, std::string_view end,
                                 const OrderedStore::Visitor& visit) const {
  // A scan sees the rows as they were when it began.
  const Rows range(rows.lower_bound(begin), rows.lower_bound(std::max(begin, end)));
  for (const auto& [key, value] : range) {
    if (!visit(key, value)) break;
  }
  return absl::OkStatus();
}

absl::Status SimulatedDisk::Write(const DatabaseBatch& batch) {
  on_step(/*may_wait=*/true);
  if (used_bytes() >= capacity) return NoSpace();
  unsynced_batches.push_back(batch);
  on_step(/*may_wait=*/true);
  if (!skips_log_syncs) {
    for (const DatabaseBatch& written : unsynced_batches) ApplyTo(synced_rows, written);
    unsynced_batches.clear();
  }
  ApplyTo(rows, batch);
  on_step(/*may_wait=*/true);
  return absl::OkStatus();
}

uint64_t SimulatedDisk::used_bytes() const {
  uint64_t bytes = 0;
  for (const auto& [path, contents] : files) bytes += contents.size();
  return bytes;
}

SimulatedDisk SimulatedDisk::AfterPowerLoss(Simulation& simulation) const {
  SimulatedDisk left;
  left.rows = synced_rows;
  const int written_batches = simulation.Below(static_cast<int>(unsynced_batches.size()) + 1);
  for (int i = 0; i < written_batches; ++i) ApplyTo(left.rows, unsynced_batches[i]);
  left.synced_rows = left.rows;

  left.files = files;
  for (const auto& file : unsynced_removals) {
    if (simulation.Chance(50)) left.files.insert(file);
  }
  for (auto& [path, contents] : left.files) {
    if (!unsynced_contents.contains(path)) continue;
    const size_t size = contents.size();
    contents.resize(simulation.Below(static_cast<int>(size) + 1));
    if (simulation.Chance(50)) contents.resize(size);
  }
  for (const std::string& path : unsynced_names) {
    if (simulation.Chance(50)) left.files.erase(path);
  }
  return left;
}

}  // namespace joist::internal
