// The bytes of commit records and of book entries. Stored data depends on this format.
#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <absl/status/statusor.h>

#include "joist/model/bytes.h"
#include "joist/model/format.h"
#include "joist/stage/book_store.h"
#include "joist/stage/commit_record.h"

namespace joist::internal {

template <typename T, typename Struct>
concept SameStruct = std::same_as<std::remove_const_t<T>, Struct>;

template <typename T>
concept StoredAsVarint = std::integral<T> || std::is_enum_v<T>;

// Each struct is these fields, in this order. Another struct joins by declaring its own Fields().
auto Fields(SameStruct<Page> auto& page) { return std::tie(page.data, page.part); }
auto Fields(SameStruct<Destination> auto& to) { return std::tie(to.stage, to.side_input); }
auto Fields(SameStruct<OutputBlock> auto& output) {
  return std::tie(output.destination, output.block);
}
auto Fields(SameStruct<StoreWrite> auto& write) { return std::tie(write.key, write.value); }
auto Fields(SameStruct<MetricKey> auto& key) { return std::tie(key.urn, key.type, key.labels); }
auto Fields(SameStruct<DeferredSlice> auto& deferred) {
  return std::tie(deferred.slice, deferred.delay);
}
auto Fields(SameStruct<WaitingBlock> auto& waiting) {
  return std::tie(waiting.block, waiting.windows, waiting.main_end);
}
auto Fields(SameStruct<Block> auto& block) {
  return std::tie(block.encoding, block.min_timestamp, block.counts, block.data, block.serial);
}
auto Fields(SameStruct<KeyGroupSchedule> auto& schedule) {
  return std::tie(schedule.event_time, schedule.processing_time, schedule.hold);
}
auto Fields(SameStruct<KeyGroupDelta> auto& delta) {
  return std::tie(delta.key_group, delta.writes, delta.schedule);
}
auto Fields(SameStruct<Slice> auto& slice) {
  return std::tie(slice.page, slice.page_values, slice.key_group, slice.begin, slice.end,
                  slice.bytes, slice.hold, slice.serial);
}
auto Fields(SameStruct<MappedWindow> auto& mapped) {
  return std::tie(mapped.side_input, mapped.window, mapped.max_timestamp);
}
auto Fields(SameStruct<SideWindow> auto& side) {
  return std::tie(side.window, side.pages, side.first_keys);
}
auto Fields(SameStruct<CommitRecord> auto& record) {
  return std::tie(record.bundle, record.outputs, record.deltas, record.metrics, record.consumed,
                  record.residuals, record.primary, record.waiting, record.side_windows);
}

template <typename T>
concept HasFields = requires(T& value) { Fields(value); };

// Whether the fields agree with each other and with the data. The decoder refuses what does not.
bool IsConsistent(const Page& page);
bool IsConsistent(const Block& block);
bool IsConsistent(const Slice& slice);
bool IsConsistent(const SideWindow& side);

class RecordEncoder {
 public:
  void Put(StoredAsVarint auto number) { out_.PutVarint(static_cast<uint64_t>(number)); }
  void Put(Timestamp time) { Put(time.millis()); }
  void Put(Duration duration) { Put(duration.count()); }
  void Put(const std::string& bytes) { out_.PutBytes(bytes); }
  void Put(const MetricSet& metrics) { Put(metrics.payloads()); }

  void Put(const std::shared_ptr<const StoredParts>& data) {
    Put(data ? std::optional(data->id()) : std::nullopt);
    if (data && (data_.empty() || data_.back() != data)) data_.push_back(data);
  }

  void Put(const HasFields auto& value) {
    std::apply([this](const auto&... fields) { (this->Put(fields), ...); }, Fields(value));
  }

  template <typename T>
  void Put(const std::optional<T>& value) {
    Put(value.has_value());
    if (value) Put(*value);
  }

  template <typename T>
  void Put(const std::vector<T>& values) {
    Put(values.size());
    for (const T& value : values) Put(value);
  }

  template <typename Key, typename Value>
  void Put(const std::map<Key, Value>& entries) {
    Put(entries.size());
    for (const auto& [key, value] : entries) {
      Put(key);
      Put(value);
    }
  }

  BookEntry Release() { return {out_.Release(), std::move(data_)}; }

 private:
  ByteWriter out_;
  std::vector<std::shared_ptr<const StoredParts>> data_;
};

class RecordDecoder {
 public:
  RecordDecoder(std::string_view bytes, const PartsResolver& resolve)
      : in_(bytes), resolve_(resolve) {}

  template <typename T>
  T Next() {
    T value{};
    Get(value);
    return value;
  }

  absl::Status Finish() const {
    if (missing_) {
      return absl::DataLossError(Format("A stored record's block {} is missing.", *missing_));
    }
    if (!in_.ok() || !in_.done()) return absl::DataLossError("A stored record is damaged.");
    return absl::OkStatus();
  }

 private:
  template <StoredAsVarint T>
  void Get(T& number) {
    number = static_cast<T>(in_.GetVarint());
  }
  void Get(Timestamp& time) { time = Timestamp::FromMillis(Next<int64_t>()); }
  void Get(Duration& duration) { duration = Duration(Next<int64_t>()); }
  void Get(std::string& bytes) { bytes = in_.GetBytes(); }

  void Get(MetricSet& metrics) {
    for (const auto& [key, payload] : Next<std::map<MetricKey, std::string>>()) {
      metrics.Add(key, payload);
    }
  }

  void Get(std::shared_ptr<const StoredParts>& data) {
    const auto id = Next<std::optional<uint64_t>>();
    if (!id || !in_.ok()) return;
    data = resolve_(*id);
    if (!data) missing_ = id;
  }

  void Get(HasFields auto& value) {
    std::apply([this](auto&... fields) { (this->Get(fields), ...); }, Fields(value));
    if constexpr (requires { IsConsistent(value); }) {
      if (!IsConsistent(value)) in_.Fail();
    }
  }

  template <typename T>
  void Get(std::optional<T>& value) {
    if (Next<bool>()) value = Next<T>();
  }

  template <typename T>
  void Get(std::vector<T>& values) {
    for (auto left = Next<uint64_t>(); left > 0 && in_.ok(); --left) values.push_back(Next<T>());
  }

  template <typename Key, typename Value>
  void Get(std::map<Key, Value>& entries) {
    for (auto left = Next<uint64_t>(); left > 0 && in_.ok(); --left) Get(entries[Next<Key>()]);
  }

  ByteReader in_;
  const PartsResolver& resolve_;
  std::optional<uint64_t> missing_;
};

template <typename T>
BookEntry ToBookEntry(const T& value) {
  RecordEncoder encoder;
  encoder.Put(value);
  return encoder.Release();
}

// Finds the data that an entry refers to.
PartsResolver ResolverFor(const BookEntry& entry);

template <typename T>
absl::StatusOr<T> FromBookEntry(const BookEntry& entry) {
  const PartsResolver resolve = ResolverFor(entry);
  RecordDecoder decoder(entry.value, resolve);
  T value = decoder.Next<T>();
  if (absl::Status status = decoder.Finish(); !status.ok()) return status;
  return value;
}

}  // namespace joist::internal
