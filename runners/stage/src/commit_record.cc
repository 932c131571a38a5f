#include "joist/stage/commit_record.h"

#include <concepts>
#include <map>
#include <tuple>
#include <type_traits>
#include <utility>

#include "joist/model/bytes.h"
#include "joist/model/format.h"

namespace joist::internal {
namespace {

constexpr uint8_t kFormatVersion = 1;

template <typename T, typename Struct>
concept Is = std::same_as<std::remove_const_t<T>, Struct>;

template <typename T>
concept Number = std::integral<T> || std::is_enum_v<T>;

// The format: each struct is these fields, in this order.
auto Fields(Is<Page> auto& page) { return std::tie(page.data, page.part); }
auto Fields(Is<Destination> auto& to) { return std::tie(to.stage, to.side_input); }
auto Fields(Is<OutputBlock> auto& output) { return std::tie(output.destination, output.block); }
auto Fields(Is<StoreWrite> auto& write) { return std::tie(write.key, write.value); }
auto Fields(Is<MetricKey> auto& key) { return std::tie(key.urn, key.type, key.labels); }
auto Fields(Is<DeferredSlice> auto& deferred) { return std::tie(deferred.slice, deferred.delay); }
auto Fields(Is<WaitingBlock> auto& waiting) {
  return std::tie(waiting.block, waiting.windows, waiting.main_end);
}
auto Fields(Is<Block> auto& block) {
  return std::tie(block.encoding, block.min_timestamp, block.counts, block.data);
}
auto Fields(Is<KeyGroupSchedule> auto& schedule) {
  return std::tie(schedule.event_time, schedule.processing_time, schedule.hold);
}
auto Fields(Is<KeyGroupDelta> auto& delta) {
  return std::tie(delta.key_group, delta.writes, delta.schedule);
}
auto Fields(Is<Slice> auto& slice) {
  return std::tie(slice.page, slice.page_values, slice.key_group, slice.begin, slice.end,
                  slice.bytes, slice.hold);
}
auto Fields(Is<MappedWindow> auto& mapped) {
  return std::tie(mapped.side_input, mapped.window, mapped.max_timestamp);
}
auto Fields(Is<SideWindow> auto& side) {
  return std::tie(side.window, side.pages, side.first_keys);
}
auto Fields(Is<CommitRecord> auto& record) {
  return std::tie(record.bundle, record.outputs, record.deltas, record.metrics, record.consumed,
                  record.residuals, record.primary, record.waiting, record.side_windows);
}

template <typename T>
concept HasFields = requires(T& value) { Fields(value); };

class Encoder {
 public:
  void Put(Number auto number) { out_.PutVarint(static_cast<uint64_t>(number)); }
  void Put(Timestamp time) { Put(time.millis()); }
  void Put(Duration duration) { Put(duration.count()); }
  void Put(const std::string& bytes) { out_.PutBytes(bytes); }
  void Put(const MetricSet& metrics) { Put(metrics.payloads()); }

  void Put(const std::shared_ptr<const StoredParts>& data) {
    Put(data ? std::optional(data->id()) : std::nullopt);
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

  std::string Release() { return out_.Release(); }

 private:
  ByteWriter out_;
};

class Decoder {
 public:
  Decoder(std::string_view bytes, const PartsResolver& resolve) : in_(bytes), resolve_(resolve) {}

  template <typename T>
  T Next() {
    T value{};
    Get(value);
    return value;
  }

  absl::Status Finish() const {
    if (missing_) {
      return absl::DataLossError(Format("A commit record's block {} is missing.", *missing_));
    }
    if (!in_.ok() || !in_.done()) return absl::DataLossError("A commit record is damaged.");
    return absl::OkStatus();
  }

 private:
  template <Number T>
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

}  // namespace

std::string EncodeCommitRecord(const CommitRecord& record) {
  Encoder encoder;
  encoder.Put(kFormatVersion);
  encoder.Put(record);
  return encoder.Release();
}

absl::StatusOr<CommitRecord> DecodeCommitRecord(std::string_view bytes,
                                                const PartsResolver& resolve) {
  Decoder decoder(bytes, resolve);
  if (const auto version = decoder.Next<uint64_t>(); version != kFormatVersion) {
    return absl::DataLossError(
        Format("A commit record has format {}, but this Joist reads {}.", version, kFormatVersion));
  }
  auto record = decoder.Next<CommitRecord>();
  if (absl::Status status = decoder.Finish(); !status.ok()) return status;
  return record;
}

}  // namespace joist::internal
