#include "durable/job_books.h"

#include "durable/job_keys.h"
#include "joist/model/bytes.h"
#include "joist/model/format.h"
#include "joist/model/status.h"

namespace joist::internal {
namespace {

// The ids of the entry's data, and then its value.
std::string EncodeRow(const BookEntry& entry) {
  ByteWriter out;
  out.PutVarint(entry.data.size());
  for (const auto& data : entry.data) out.PutVarint(data->id());
  out.PutRaw(entry.value);
  return out.Release();
}

// Visits rows until `visit` fails.
absl::Status ForEachRow(
    const Database& database, const std::string& prefix,
    const std::function<absl::Status(std::string_view, std::string_view)>& visit) {
  absl::Status status;
  JOIST_RETURN_IF_ERROR(
      database.ScanPrefix(prefix, [&](std::string_view key, std::string_view row) {
        status = visit(key, row);
        return status.ok();
      }));
  return status;
}

}  // namespace

absl::Status JobBooks::Load(const Database& database, SpillingStore& blocks) {
  const auto load_block = [&](std::string_view key, std::string_view record) -> absl::Status {
    const auto id = ByteReader(key).GetBigEndian<uint64_t>();
    JOIST_ASSIGN_OR_RETURN(references_[id].data, blocks.Recover(id, record));
    return absl::OkStatus();
  };
  JOIST_RETURN_IF_ERROR(ForEachRow(database, prefix_ + JobKey(JobRow::kBlock), load_block));
  JOIST_RETURN_IF_ERROR(ForEachRow(database, prefix_ + JobKey(JobRow::kBookEntry),
                                   std::bind_front(&JobBooks::LoadEntry, this)));
  return blocks.RemoveStrayFiles();
}

absl::Status JobBooks::LoadEntry(std::string_view key, std::string_view row) {
  BookEntry entry;
  ByteReader in(row);
  for (uint64_t left = in.GetVarint(); left > 0 && in.ok(); --left) {
    const uint64_t id = in.GetVarint();
    const auto reference = references_.find(id);
    if (reference == references_.end()) {
      return absl::DataLossError(Format("the record of block {} is missing", id));
    }
    ++reference->second.count;
    entry.data.push_back(reference->second.data);
  }
  if (!in.ok()) return absl::DataLossError("a record of unfinished work is damaged");
  entry.value = in.GetRaw(in.remaining());
  taken_.emplace(key, std::move(entry));
  return absl::OkStatus();
}

void JobBooks::Put(std::string_view key, BookEntry entry) {
  if (const auto taken = taken_.find(key);
      taken != taken_.end() && taken->second.value == entry.value) {
    changes_.erase(key);
  } else {
    changes_.insert_or_assign(std::string(key), std::move(entry));
  }
}

void JobBooks::Erase(std::string_view key) {
  if (taken_.contains(key)) {
    changes_.insert_or_assign(std::string(key), std::nullopt);
  } else {
    changes_.erase(key);
  }
}

std::vector<BookEntry> JobBooks::Inherited(std::string_view prefix) const {
  std::vector<BookEntry> entries;
  auto entry = taken_.lower_bound(prefix);
  for (; entry != taken_.end() && entry->first.starts_with(prefix); ++entry) {
    entries.push_back(entry->second);
  }
  return entries;
}

BookChanges JobBooks::TakeChanges() {
  BookChanges changes;
  // First, so that a block which moves from one entry to another is not let go in between.
  for (const auto& [key, entry] : changes_) {
    if (entry) Retain(*entry, changes);
  }
  const std::string row_prefix = prefix_ + JobKey(JobRow::kBookEntry);
  for (auto& [key, entry] : changes_) {
    if (const auto old = taken_.extract(key)) Release(old.mapped(), changes);
    StoreWrite& write = changes.writes.emplace_back(StoreWrite{.key = row_prefix + key});
    if (!entry) continue;
    write.value = EncodeRow(*entry);
    taken_.emplace(key, *std::move(entry));
  }
  changes_.clear();
  return changes;
}

std::string JobBooks::RowOf(const StoredParts& data) const {
  return prefix_ + JobKey(JobRow::kBlock, data.id());
}

void JobBooks::Retain(const BookEntry& entry, BookChanges& changes) {
  for (const auto& data : entry.data) {
    Reference& reference = references_[data->id()];
    if (reference.count++ > 0) continue;
    reference.data = data;
    changes.added.push_back(data);
  }
}

void JobBooks::Release(const BookEntry& entry, BookChanges& changes) {
  for (const auto& data : entry.data) {
    if (--references_.at(data->id()).count > 0) continue;
    references_.erase(data->id());
    changes.released.push_back(data);
    changes.writes.push_back({.key = RowOf(*data)});
  }
}

}  // namespace joist::internal
